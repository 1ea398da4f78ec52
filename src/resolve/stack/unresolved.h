/* A thread's two stacks, the runtime's and the native one, before they are merged.
 *
 * Native names come from another thread, so an unresolved stack may have to outlast its capture and
 * process. */
#pragma once

#include "native/unwind/unwind.h"
#include "profile/model/profile.h"
#include "runtime/runtime.h"

struct pv_unresolved_frame {
    pv_frame_id id;
    bool is_entry;
    pv_address native_anchor;
    bool has_marker;
    pv_frame_id marker; /* stands between it and what it has called */
};

/* In place of the frame that a JIT compiler's name gives. */
#define PV_UNRESOLVED_UNNAMED UINT32_MAX
#define PV_UNRESOLVED_HIDDEN (UINT32_MAX - 1)

/* All zeros is empty. */
struct pv_unresolved {
    pv_stack_id root;                            /* markers that go below everything else */
    PV_ARRAY(struct pv_unresolved_frame) frames; /* leaf first */
    PV_ARRAY(struct pv_native_frame) native;     /* leaf first */
    PV_ARRAY(pv_frame_id) names;  /* one for each of those, or none if none is of generated code */
    PV_ARRAY(pv_frame_id) kernel; /* leaf first; they go above everything else */
    bool reaches_root, anchors_are_odd;
    struct pv_evaluator evaluator; /* all zeros without a runtime */
    uint64_t runtime_module;       /* the id of the module that holds the runtime, or 0 */

    /* The result. */
    bool is_merged, has_gap;
    pv_stack_id stack;

    unsigned references; /* of a kept unresolved stack */
};

/* A stack, or the kept unresolved one that will become it. */
struct pv_pending_stack {
    pv_stack_id stack;
    struct pv_unresolved *unresolved;
};

/* A copy with one reference, which holds its modules. */
struct pv_unresolved *pv_unresolved_keep(const struct pv_unresolved *unresolved);

/* Lets go of a kept unresolved stack's frames, once it is merged. */
void pv_unresolved_trim(struct pv_unresolved *kept);

/* These add and remove a reference, and accept NULL. */
void pv_unresolved_hold(struct pv_unresolved *kept);
void pv_unresolved_drop(struct pv_unresolved *kept);

/* For one that was not kept. */
void pv_unresolved_release(struct pv_unresolved *unresolved);
