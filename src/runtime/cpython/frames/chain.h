/* Follows the linked list of frames that starts at a PyThreadState, and turns it into a stack. */
#pragma once

#include "runtime/cpython/frames/code.h"

/* Frames as CPython links them, leaf first, with shims and half-built frames. */
struct pv_chain {
    PV_ARRAY(struct pv_python_frame) frames;
};

/* A pv_word_reader. */
__u64 pv_word_in_snapshot(void *snapshot, __u64 address);

bool pv_frame_read(struct pv_snapshot *snapshot, const struct pv_layout *layout, pv_address address,
                   struct pv_frame_bytes *copy, struct pv_python_frame *frame);

/* Appends the frames from `leaf` to the root, or up to but not including `stop`. */
enum pv_loss pv_chain_follow(struct pv_chain *chain, struct pv_snapshot *snapshot,
                             const struct pv_layout *layout, pv_address leaf, pv_address stop);

/* Appends the frames of a thread that is still. */
enum pv_loss pv_chain_read_still(struct pv_chain *chain, struct pv_snapshot *snapshot,
                                 const struct pv_layout *layout,
                                 const struct pv_python_state *state);

/* Where calls from C are marked by CFrames, puts a shim at the address of each after its entry
 * frame, from the frame at `first` on. Returns how many CFrames were left over, or lacking, less
 * the thread's own first one; more than a few count as a few. */
int pv_chain_add_cframes(struct pv_chain *chain, size_t first, struct pv_snapshot *snapshot,
                         const struct pv_layout *layout, pv_address cframe);

/* Appends the frames that a traceback would show. False if one is not running a code object. */
bool pv_chain_identify(struct pv_chain *chain, struct pv_codes *codes, enum pv_motion motion,
                       struct pv_runtime_stack *stack);

void pv_chain_release(struct pv_chain *chain);
