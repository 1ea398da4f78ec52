/* Tells which functions a frame of V8's is in. The unwinder finds the frames, by frame pointers.
 *
 * The heap is read later than the stack was copied, and may have changed. So code counts only if
 * the frame's closure leads to it, or if it is known to have been there before the sample and is
 * there still. */
#pragma once

#include "native/unwind/hook.h"
#include "runtime/node/code_cache.h"
#include "runtime/node/history.h"

/* Set the process and the layout of its heap, and leave the rest 0. */
struct pv_node_walker {
    struct pv_node_reader reader;
    struct pv_node_code_cache code;
    struct pv_node_history history;
    struct pv_map interpreter_returns; /* the addresses at which interpreted frames were seen */
    int64_t emptied_at;

    /* Of this walk. */
    struct pv_registers leaf;
    bool is_near_leaf; /* this frame is the leaf, or the leaf is a built-in that it called */
};

/* As pv_unwind_hook's. */
void pv_node_walker_begin(struct pv_node_walker *walker, const struct pv_stack_copy *stack);
void pv_node_walker_find_places(struct pv_node_walker *walker, struct pv_hook_frame *found);

/* It can be used again. */
void pv_node_walker_release(struct pv_node_walker *walker);
