/* PTRACE_SEIZE and waitid() for target/ptrace/pause.h: attaches to a thread, tells whether it has
 * stopped, and reaps it if it exits while attached. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/array.h"

/* A thread that pitviper has seized and not yet detached. */
struct pv_tracee {
    pid_t pid, tid;
    bool is_awaited; /* its pause is deferred, so do not detach it when it stops */
};

struct pv_tracees {
    PV_ARRAY(struct pv_tracee) list;
};

/* Seizes the thread and interrupts it. False if ptrace refuses. `others` are all present tracees,
 * which are reaped if they exit meanwhile. SIGCHLD must be blocked. */
bool pv_seize(pid_t tid, const struct pv_tracees *others);

/* Whether the thread is pitviper's tracee. The test is a PTRACE_INTERRUPT, so it also interrupts
 * the thread. */
bool pv_seize_is_held(pid_t tid);

/* Whether an event from waitid() is a ptrace stop, which a tracer receives even without WSTOPPED.
 * `*signal` is what the thread was about to receive, or 0. */
bool pv_seize_is_stop(const siginfo_t *event, int *signal);

enum pv_tracee_event {
    PV_TRACEE_RUNS,
    PV_TRACEE_STOPPED,
    PV_TRACEE_GONE, /* it has ended, or exec has changed its id */
};

/* Never waits. `*signal` is what a stopped thread was about to receive, or 0. */
enum pv_tracee_event pv_seize_check(const struct pv_tracee *tracee, int *signal);
