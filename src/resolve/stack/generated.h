/* Names the frames of generated code, by the runtime that unwound them or from the process's perf
 * map or jitdump.
 *
 * They are named as they are captured, as their addresses may soon be other code's. */
#pragma once

#include "resolve/stack/unresolved.h"
#include "runtime/jit.h"

/* All zeros is empty. */
struct pv_generated {
    struct pv_map frames; /* by the identity of the name */
};

/* Fills the unresolved stack's `names` for its native frames. What a runtime could not give reads
 * as a marker, whose loss is returned. */
enum pv_loss pv_generated_name(struct pv_generated *generated, struct pv_profile *profile,
                               struct pv_jit *jit, struct pv_unresolved *unresolved);

void pv_generated_release(struct pv_generated *generated);
