/* Finds the JSON dumps in a text that may also hold a program's own output and damaged dumps.
 *
 * Its check of JSON's syntax is hand-written, as jansson cannot bound its memory, nor pass over a
 * stray line. It takes linear time. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

enum pv_dump_condition {
    PV_DUMP_WHOLE,
    PV_DUMP_DAMAGED, /* or cut short */
    PV_DUMP_MIXED,   /* its syntax is right, but it lies between the pieces of another */
};

struct pv_found_dump {
    enum pv_dump_condition condition;
    size_t start, size; /* in `json`, if it is whole */
};

/* All zeros is ready. */
struct pv_dump_search {
    PV_ARRAY(struct pv_found_dump) list; /* of the last text */
    struct pv_text json;                 /* well formed, and without white space */

    /* Of all the texts: the lines that are part of no dump, and the start of the first. */
    uint64_t stray_lines;
    struct pv_text first_stray;
};

void pv_dump_search_run(struct pv_dump_search *search, struct pv_cursor text);
void pv_dump_search_release(struct pv_dump_search *search);
