/* Tells what a thread that stays in one call is waiting for, as some waits are no sign of a hang.
 */
#pragma once

#include "source/target.h"

enum pv_purpose {
    PV_PURPOSE_NONE,    /* that is known, so it is stuck */
    PV_PURPOSE_IDLE,    /* its children, a client, a signal or the user */
    PV_PURPOSE_MESSAGE, /* work if it is a server or a worker, but a peer if it is a rank */
    PV_PURPOSE_THREADS, /* others, whose progress is its own */
    PV_PURPOSE_LIBRARY, /* to be loaded, which makes progress as long as it takes page faults */
};

/* By well-known functions at the leaf end of its stack. */
enum pv_purpose pv_purpose_by_frames(const struct pv_runtime_stack *stack);

/* By its system call, and the files that this is on. `descendants` are its process's. */
enum pv_purpose pv_purpose_by_call(struct pv_target *target, const struct pv_thread *thread,
                                   const pid_t *descendants, size_t count);
