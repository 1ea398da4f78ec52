/* Finds out whether a thread is in a garbage collection, and which of its frames triggered that.
 *
 * From 3.15 the collector names the frame. Before, it only says that it runs. The outermost
 * finalizer or callback on a stack is then taken to be its callee. A thread without one collects if
 * it holds the GIL, unless another thread has lost the GIL inside a finalizer. */
#pragma once

#include "runtime/cpython/frames/chain.h"
#include "runtime/cpython/threads/states.h"

/* What a walk of one thread showed. */
struct pv_collection {
    bool is_under_way; /* in its interpreter */
    uint32_t trigger;  /* 1 + how many of its frames are known to run inside; or 0 */
};

/* Only `states` need be set. */
struct pv_collector {
    struct pv_states *states;
    int64_t wary_until; /* a collection has lately been seen to let other threads run */
    struct pv_prefetch_set prefetch;
    struct pv_snapshot snapshot;
    struct pv_chain chain;
};

/* For a thread whose `chain`, out of `snapshot`, became `stack`. */
struct pv_collection pv_collector_read(const struct pv_python *python, struct pv_snapshot *snapshot,
                                       pv_address interpreter, const struct pv_chain *chain,
                                       const struct pv_runtime_stack *stack);

/* As pv_runtime_collector.find, soon after the walk. It may read the other threads. */
bool pv_collector_find(struct pv_collector *collector, struct pv_collection seen,
                       pv_address interpreter, const struct pv_runtime_stack *stack,
                       size_t *inside);

void pv_collector_release(struct pv_collector *collector);
