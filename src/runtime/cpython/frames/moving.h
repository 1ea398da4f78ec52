/* Reads the frames of a thread that runs on meanwhile.
 *
 * By the time the frames are copied, a pointer to the top one is out of date: following it gives
 * stacks that never existed, and discarding those hides short calls. So the pointer only suggests
 * frames. The stack is built from the root up, each step to the callee that is live in the same
 * copy. Plain frames lie side by side from 3.11 on, which makes that copy nearly instantaneous. */
#pragma once

#include "runtime/cpython/frames/chain.h"

#define PV_MOVING_RECENT_FRAMES 64

/* Scattered frames that a thread has lately run; any of them may be live again. */
struct pv_recent_frames {
    pv_address addresses[PV_MOVING_RECENT_FRAMES];
    size_t next;
};

struct pv_moving_frame {
    struct pv_python_frame frame;
    pv_address caller; /* its previous frame, past any shim */
    pv_address end;    /* of a frame in the data stack */
    bool via_c;
    bool is_running; /* for certain: it is neither waiting for a Python callee nor dead */
};

/* Scratch space. All zeros is ready for use. */
struct pv_moving {
    const struct pv_layout *layout;
    struct pv_snapshot *snapshot;
    struct pv_codes *codes;
    struct pv_chain suggested;
    PV_ARRAY(struct pv_moving_frame) candidates, path;
    struct pv_map by_caller;
};

/* Appends the state's frames as `snapshot` holds them. PV_LOSS_UNSTABLE asks for another copy. */
enum pv_loss pv_moving_read(struct pv_moving *moving, const struct pv_python_state *state,
                            struct pv_recent_frames *recent, struct pv_chain *chain);

void pv_moving_release(struct pv_moving *moving);
