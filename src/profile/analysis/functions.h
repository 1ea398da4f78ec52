/* The flat profile: each function's own (self) and total (inclusive) amount of the shown value,
 * over all its lines, callers, threads and processes. */
#pragma once

#include "profile/analysis/shares.h"
#include "profile/view/captions.h"

struct pv_function {
    const char *text; /* its caption with its first line, safe for a terminal */
    uint64_t own;     /* samples in which it is the leaf */
    uint64_t total;   /* samples that hold it, however many times */
    pv_caption_id caption;
};

struct pv_functions {
    PV_ARRAY(struct pv_function) ranked; /* most own samples first */
    struct pv_captions captions;         /* owns the texts */
    struct pv_shares shares;
};

void pv_functions_init(struct pv_functions *functions, const struct pv_profile *profile,
                       const struct pv_view *view);

/* With exact lines in the view, each line is ranked as a function of its own. */
void pv_functions_init_as_viewed(struct pv_functions *functions, const struct pv_profile *profile,
                                 const struct pv_view *view);

void pv_functions_rank_by_total(struct pv_functions *functions);

/* That of a stack's leaf. */
pv_caption_id pv_functions_caption(struct pv_functions *functions, pv_stack_id stack);

void pv_functions_release(struct pv_functions *functions);
