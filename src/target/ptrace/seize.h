/* Becomes a thread's tracer, and collects tracees that have ended. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/array.h"

/* A thread that pitviper has seized and not yet let go. */
struct pv_tracee {
    pid_t pid, tid;
    bool is_awaited; /* to be held when it stops, rather than let go */
};

struct pv_tracees {
    PV_ARRAY(struct pv_tracee) list;
};

/* Seizes the thread and asks it to stop. `others` are all those seized at the time. SIGCHLD must
 * be blocked. */
bool pv_seize(pid_t tid, const struct pv_tracees *others);

/* Whether the thread is pitviper's tracee, in which case it has been asked to stop once more. */
bool pv_seize_is_held(pid_t tid);

/* Whether an event from waitid() is a tracee's stop, which a tracer hears of whatever it asks for.
 * `*signal` is what the thread was about to receive, or 0. */
bool pv_seize_is_stop(const siginfo_t *event, int *signal);

enum pv_tracee_event {
    PV_TRACEE_RUNS,
    PV_TRACEE_STOPPED,
    PV_TRACEE_GONE, /* it has ended, or has another id */
};

/* Never waits. `*signal` is what a stopped thread was about to receive, or 0. */
enum pv_tracee_event pv_seize_check(const struct pv_tracee *tracee, int *signal);
