/* Stops one thread with ptrace, so that its registers can be read.
 *
 * That makes a signal pending, on which a system call in progress may return early.
 * The thread is seized and released at each pause: one that stayed seized would get EINTR from
 * signals that it ignores. If pitviper dies, the kernel releases it. */
#pragma once

#include "target/ptrace/seize.h"
#include "target/threads.h"

/* What outlasts a pause. All zeros is ready for use. */
struct pv_pauser {
    /* Threads that were told to stop and have not yet, for want of a CPU or because they are deep
     * in the kernel. ptrace cannot let go of a thread before it stops. */
    struct pv_tracees stragglers;
};

enum pv_pause_state {
    PV_PAUSE_NONE,    /* refused: it has a tracer already, ptrace is barred, or it has ended */
    PV_PAUSE_PENDING, /* it will stop before it runs any more of its own code */
    PV_PAUSE_STOPPED,
};

struct pv_pause {
    struct pv_pauser *pauser;
    struct pv_tracee tracee;
    enum pv_pause_state state;
    int signal;                      /* that it stopped to receive, and is still owed */
    struct pv_syscall_state syscall; /* where it stopped, once it has; else `pc` is 0 */
};

/* Never waits. */
enum pv_pause_state pv_pause_begin(struct pv_pause *pause, struct pv_pauser *pauser, pid_t pid,
                                   pid_t tid);

/* Spins for as long as a thread that is on a CPU takes to stop. */
enum pv_pause_state pv_pause_await(struct pv_pause *pause);

/* Ends a pending pause for now, to be taken up by the next pv_pause_begin() on its thread. */
void pv_pause_defer(struct pv_pause *pause);

bool pv_pauser_has_deferred(const struct pv_pauser *pauser, pid_t tid);

/* Whether the thread of a deferred pause has stopped or ended by now. */
bool pv_pause_has_stopped(pid_t pid, pid_t tid);

/* Sleeps until some thread may have. False if `deadline` came first. SIGCHLD must be blocked. */
bool pv_pause_await_any_stop(int64_t deadline);

/* Whether the thread is a straggler, which looks asleep once it has stopped. */
bool pv_pauser_holds(const struct pv_pauser *pauser, pid_t tid);

/* Gives up the pauses that are still deferred. */
void pv_pauser_abandon(struct pv_pauser *pauser);

/* Lets the thread run on. Safe to repeat. */
void pv_pause_release(struct pv_pause *pause);

/* Lets go of the stragglers that have stopped by now; SIGCHLD tells when one has. */
void pv_pauser_detach_stopped(struct pv_pauser *pauser);

/* The same, but waits briefly for the others, as pitviper is about to stop watching. */
void pv_pauser_drain(struct pv_pauser *pauser);

/* Drains. Any straggler that is left is let go when pitviper exits. */
void pv_pauser_release(struct pv_pauser *pauser);
