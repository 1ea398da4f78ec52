/* Rewrites stacks for --hide-native and --no-attribution. The new stacks are added to the same
 * profile, and the results are cached. */
#pragma once

#include "profile/model/profile.h"

/* Set `profile`, and leave the rest zero. */
struct pv_stack_rewrite {
    struct pv_profile *profile;
    PV_ARRAY(pv_stack_id) without_native; /* by stack */
    PV_ARRAY(bool) has_caller;            /* by stack */
    struct pv_map without_caller;         /* by thread and stack */
    PV_ARRAY(pv_stack_id) pending;
};

/* Without native and kernel frames, and the marker of a failure to find them. */
pv_stack_id pv_stack_rewrite_without_native(struct pv_stack_rewrite *rewrite, pv_stack_id stack);

/* Whether it holds "[worker: LIBRARY]", for a stack that has no state to say so. */
bool pv_stack_rewrite_has_caller(struct pv_stack_rewrite *rewrite, pv_stack_id stack);

/* For a worker's sample that was charged to a caller: "[native thread: NAME]" takes the place of
 * all up to and including "[worker: LIBRARY]". */
pv_stack_id pv_stack_rewrite_without_caller(struct pv_stack_rewrite *rewrite, pv_thread_id thread,
                                            pv_stack_id stack);

void pv_stack_rewrite_release(struct pv_stack_rewrite *rewrite);
