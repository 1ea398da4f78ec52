/* Breaks down the top functions of a flat profile by caller or by source line, for `report`. */
#pragma once

#include "profile/analysis/functions.h"

struct pv_subtotal {
    uint32_t rank;     /* the function's */
    pv_stack_id stack; /* one in which the function is the leaf, with this caller or at this line */
    struct pv_share share;
    int64_t order; /* within the function */
};

/* In the order of the functions; then callers with the most samples first, or lines from the top.
 */
struct pv_subtotals {
    PV_ARRAY(struct pv_subtotal) all;
};

/* Both take the first `count` of the ranked functions. Callers that read alike under `callers` are
 * one, and so are all calls from nowhere. */
void pv_subtotals_by_caller(struct pv_subtotals *subtotals, struct pv_functions *functions,
                            size_t count, struct pv_captions *callers);
void pv_subtotals_by_line(struct pv_subtotals *subtotals, struct pv_functions *functions,
                          size_t count);

void pv_subtotals_release(struct pv_subtotals *subtotals);
