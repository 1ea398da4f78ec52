/* Where there are no watchpoints: reads a thread without a break from another CPU, to catch it in
 * the microseconds between two calls. It takes a whole CPU meanwhile. */
#pragma once

#include "runtime/calls.h"

/* How often a thread has had a CPU. A kernel gives only one of the two counts. */
static inline uint64_t pv_run_counters_turns(const struct pv_run_counters *counters)
{
    return counters->arrivals + counters->switches;
}

enum pv_close_watch {
    PV_CLOSE_WATCH_STAYED,
    PV_CLOSE_WATCH_MOVED,
    PV_CLOSE_WATCH_UNSURE, /* pitviper could not run at the same time as the thread */
    PV_CLOSE_WATCH_INTERRUPTED,
};

/* Until the thread has moved, or `interrupt_fd` is readable, or `span` has passed and the thread
 * has been seen for half as long. */
enum pv_close_watch pv_close_watch_run(struct pv_threads *threads, struct pv_thread *thread,
                                       struct pv_runtime *runtime,
                                       const struct pv_runtime_call *call, int64_t span,
                                       int interrupt_fd);
