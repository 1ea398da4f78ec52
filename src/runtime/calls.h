/* The part of a runtime that tells a thread which stays in one call from one that makes the same
 * call again and again. Their stacks are alike, down to the addresses of the frames. */
#pragma once

#include "runtime/frames.h"

enum {
    PV_CALL_WORDS = 2
};

/* Where a thread's innermost frame is. */
struct pv_runtime_call {
    uint64_t identity; /* never 0; a later call from the same place may have the same */
    /* Words of four bytes. The thread writes to one as soon as it runs any of the runtime's code,
     * be it only the value that is there, and to neither in native code. */
    pv_address words[PV_CALL_WORDS];
    pv_address state, frame; /* the runtime's own */
};

struct pv_runtime_calls {
    /* Just after `locate`. False if it has no frame, or one whose progress cannot be seen. */
    bool (*find)(struct pv_runtime_thread *thread, struct pv_runtime_call *call);

    /* Reads, in one system call, a number that differs while the thread is between two calls. */
    uint64_t (*probe)(struct pv_runtime *runtime, const struct pv_runtime_call *call);

    /* Whether the native function that it calls is one of the runtime's own waits, which return
     * whenever their thread is woken. */
    bool (*is_own_wait)(struct pv_runtime *runtime, const struct pv_runtime_call *call);

    /* Just after a walk: a hash of what the frames hold, such as the counters of their loops. Other
     * threads do not change it. */
    uint64_t (*digest)(struct pv_runtime *runtime);
};
