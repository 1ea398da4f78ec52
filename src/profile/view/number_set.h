/* A set of numbers that is written as ranges, such as 0-1,3-63. */
#pragma once

#include "base/text.h"

struct pv_number_range {
    int32_t first, last;
};

/* All zeros is empty. */
struct pv_number_set {
    PV_ARRAY(struct pv_number_range) list;
    uint64_t count; /* of the numbers */
};

/* Numbers must not be negative, and come in ascending order. The last may come again. */
void pv_number_set_add(struct pv_number_set *set, int32_t first, int32_t last);

/* Appends up to `limit` ranges, and then how many numbers are left. */
void pv_number_set_describe(const struct pv_number_set *set, const char *separator, size_t limit,
                            struct pv_text *text);

/* The same as "rank 2" or "ranks 0-1,3-63". */
void pv_number_set_describe_ranks(const struct pv_number_set *set, struct pv_text *text);

void pv_number_set_release(struct pv_number_set *set);
