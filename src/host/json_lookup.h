/* Picks single values out of JSON text. It builds no tree, which for a hostile file would take a
 * hundred times the file's size, and it checks only as much syntax as it needs.
 *
 * A value is a cursor over its text. What is not there is an empty one, which every call takes. */
#pragma once

#include "base/cursor.h"

struct pv_cursor pv_json_lookup_member(struct pv_cursor object, const char *key);

/* What pv_json_lookup_next() takes an array's items from. */
struct pv_cursor pv_json_lookup_items(struct pv_cursor array);
struct pv_cursor pv_json_lookup_next(struct pv_cursor *items);

/* False, with `out` unchanged, unless the value is a string that is not empty and fits. */
bool pv_json_lookup_string(struct pv_cursor value, char *out, size_t size);
