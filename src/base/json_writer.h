/* Writes JSON as it goes, with no tree in memory, and puts in the commas.
 *
 * Strings may hold any bytes: the output is valid UTF-8, and safe inside an HTML <script>. In every
 * call `key` names the member of an object, and is NULL in an array or at the top. A failure to
 * write is left in the stream's error flag.
 *
 * Jansson, which reads JSON here, would hold a whole document of millions of numbers in memory, and
 * refuses strings that are not UTF-8. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/text.h"

/* Set any of the first three, and leave the rest zero. */
struct pv_json_writer {
    FILE *out;           /* if NULL, the result is left in `text` */
    unsigned wrap_depth; /* what is nested no deeper than this starts a line */
    bool is_pretty;      /* with indentation, and spaces after colons and commas */

    struct pv_text text; /* what is yet to be written */
    unsigned depth;
    bool has_sibling;
};

/* What is written between a begin and its end is inside it. The stream has all of the text once the
 * outermost has ended. */
void pv_json_begin_object(struct pv_json_writer *json, const char *key);
void pv_json_end_object(struct pv_json_writer *json);
void pv_json_begin_array(struct pv_json_writer *json, const char *key);
void pv_json_end_array(struct pv_json_writer *json);

void pv_json_put_string(struct pv_json_writer *json, const char *key, const char *string);
/* NULL and the empty string become null. */
void pv_json_put_string_or_null(struct pv_json_writer *json, const char *key, const char *string);
void pv_json_put_uint(struct pv_json_writer *json, const char *key, uint64_t number);
void pv_json_put_int(struct pv_json_writer *json, const char *key, int64_t number);
/* With so many decimals, or with 16 significant digits if that is negative. What is not finite
 * becomes null. */
void pv_json_put_real(struct pv_json_writer *json, const char *key, double number, int decimals);
void pv_json_put_bool(struct pv_json_writer *json, const char *key, bool value);
void pv_json_put_null(struct pv_json_writer *json, const char *key);
/* For what is written many times: `encoded` is the text of another writer. It may be several
 * members of an object, if `key` is NULL. */
void pv_json_put_encoded(struct pv_json_writer *json, const char *key, const char *encoded);

/* An array of `number`, which is unsigned, for each `i` below `count`. */
#define PV_JSON_COLUMN(json, key, count, number)                                                   \
    do {                                                                                           \
        pv_json_begin_array(json, key);                                                            \
        for (size_t i = 0; i < (count); i++)                                                       \
            pv_json_put_uint(json, NULL, (uint64_t)(number));                                      \
        pv_json_end_array(json);                                                                   \
    } while (0)

/* Empties a writer that has no stream, and keeps its memory. */
void pv_json_restart(struct pv_json_writer *json);
void pv_json_writer_release(struct pv_json_writer *json);
