/* Matches a future of a ProcessPoolExecutor with the worker that runs it. Each side has the call's
 * number, and the lock of the pool's queue of results. */
#pragma once

#include "runtime/cpython/waits/locks.h"

/* All zeros is none. */
struct pv_pool_call {
    pv_address semaphore; /* of that lock */
    uint64_t number;      /* 1 + its work id */
};

struct pv_pool_call pv_pool_call_of_future(struct pv_locks *locks, pv_address interpreter,
                                           pv_address future);

/* For a frame with PV_ROLE_PROCESS_WORK. */
struct pv_pool_call pv_pool_call_of_worker(struct pv_locks *locks,
                                           const struct pv_python_frame *frame);
