/* Ranks stacks by one value, for the short lists in a summary. */
#pragma once

#include "profile/view/captions.h"

#define PV_TOP_STACK_SEPARATOR " < "

/* A stack ends at its innermost Python frame, if it has one, and has the callers that fit on a
 * line. Those that then read alike are one. */
struct pv_top_stack {
    const pv_caption_id *path; /* outermost first */
    size_t depth;
    uint64_t weight;
    uint64_t variance; /* of that, if it is an estimate */
};

struct pv_top_stacks {
    PV_ARRAY(struct pv_top_stack) ranked;
    uint64_t weight;        /* of all */
    struct pv_intern paths; /* owns them */
};

/* Of the profile and under the view that `captions` has. Only samples with all bits of `state`
 * count. */
void pv_top_stacks_init(struct pv_top_stacks *top_stacks, struct pv_captions *captions,
                        pv_value_id value, uint16_t state);

/* The same for all samples. `variance` is the value that holds that of `value`, or else
 * PV_VALUE_SAMPLES. */
void pv_top_stacks_init_estimated(struct pv_top_stacks *top_stacks, struct pv_captions *captions,
                                  pv_value_id value, pv_value_id variance);

/* Appends its captions, innermost first. */
void pv_top_stacks_describe(const struct pv_captions *captions, const struct pv_top_stack *stack,
                            struct pv_text *text);

void pv_top_stacks_release(struct pv_top_stacks *top_stacks);
