/* Names the frames of generated code, and says once what a runtime needs for them to have names.
 *
 * They are named as they are captured, as their addresses may soon be other code's. */
#pragma once

#include "resolve/stack/unresolved.h"
#include "source/target.h"

/* All zeros is empty. */
struct pv_generated {
    struct pv_map frames;  /* by the identity of the name */
    struct pv_map advised; /* the set of languages */
};

/* Fills the unresolved stack's `names` for its native frames. */
void pv_generated_name(struct pv_generated *generated, struct pv_profile *profile,
                       struct pv_target *target, struct pv_unresolved *unresolved);

/* Logs what the target's host lacks, unless that was done for another of its language. */
void pv_generated_advise(struct pv_generated *generated, struct pv_target *target);

void pv_generated_release(struct pv_generated *generated);
