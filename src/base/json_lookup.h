/* Looks up single values in JSON text without building a tree.
 *
 * It is hand-written because jansson cannot bound its memory: its tree of a hostile file can take a
 * hundred times the file's size. This checks only as much syntax as it needs, and leaves the
 * decoding of strings to jansson.
 *
 * A value is a cursor over its text. A missing value is an empty cursor, which every call accepts,
 * so lookups can be chained. */
#pragma once

#include "base/cursor.h"

struct pv_cursor pv_json_lookup_member(struct pv_cursor object, const char *key);

/* The first starts an iteration over an array, and the second gives each item in turn. */
struct pv_cursor pv_json_lookup_items(struct pv_cursor array);
struct pv_cursor pv_json_lookup_next(struct pv_cursor *items);

/* False, with `out` unchanged, unless the value is a string that is not empty and fits. */
bool pv_json_lookup_string(struct pv_cursor value, char *out, size_t size);
