/* Interleaves a runtime's frames with native ones.
 *
 * Each call of the runtime's evaluator runs a group of frames, the outermost of which is an entry.
 * The group belongs just above that call: at the native frame that holds its anchor or, where the
 * runtime leaves none, at the evaluator that has as many others above it. Groups that have no place
 * are kept all the same, below `[unwind failed]`. Frames that native code has linked in are no
 * entries: they join the group below them, or else lie at the root. */
#pragma once

#include "resolve/stack/native_names.h"

/* Only the profile and options of `sites` need be set. */
struct pv_merger {
    struct pv_native_names sites;
    PV_ARRAY(pv_frame_id) merged; /* leaf first */
    uint64_t evaluator_size;      /* of its frame, as last seen */
};

/* Sets the unresolved stack's result, or returns false as pv_native_names_find() does. */
bool pv_merge(struct pv_merger *merger, struct pv_unresolved *unresolved, bool is_final);

void pv_merger_release(struct pv_merger *merger);
