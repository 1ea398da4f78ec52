/* Looks up values in JSON text without building a tree.
 *
 * It is hand-written because jansson cannot bound its memory: its tree of a hostile file can take a
 * hundred times the file's size. This checks only as much syntax as it needs, and leaves the
 * decoding of strings to jansson.
 *
 * A value is a cursor over its text. A missing value is an empty cursor, which every call accepts,
 * so lookups can be chained. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

struct pv_cursor pv_json_lookup_member(struct pv_cursor object, const char *key);

/* Several in one pass, which sets `values` by `keys`. False unless it is an object that ends. */
bool pv_json_lookup_members(struct pv_cursor object, const char *const *keys, size_t count,
                            struct pv_cursor *values);

/* The first two start an iteration, and the last gives each item in turn. Those of an object are
 * its names and values by turns. */
struct pv_cursor pv_json_lookup_items(struct pv_cursor array);
struct pv_cursor pv_json_lookup_pairs(struct pv_cursor object);
struct pv_cursor pv_json_lookup_next(struct pv_cursor *items);

/* False, with `out` unchanged, unless the value is a string that is not empty and fits. */
bool pv_json_lookup_string(struct pv_cursor value, char *out, size_t size);

/* Replaces `text` with a string of any length. False, with `text` empty, if the value is no string.
 * One that jansson refuses, as it does half a surrogate pair, is given as it is spelled. */
bool pv_json_lookup_text(struct pv_cursor value, struct pv_text *text);

/* Whether the value is this string, spelled without escapes. */
bool pv_json_lookup_equals(struct pv_cursor value, const char *string);

bool pv_json_lookup_is_true(struct pv_cursor value);

/* False, with `number` unchanged, unless the value is like 12 or 12.0; or any finite number. */
bool pv_json_lookup_uint(struct pv_cursor value, uint64_t *number);
bool pv_json_lookup_real(struct pv_cursor value, double *number);
