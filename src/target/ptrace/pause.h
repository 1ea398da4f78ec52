/* Stops one thread briefly with ptrace, so that its registers and stack can be read.
 *
 * Stopping makes a signal pending, which can make a system call in progress return early. The
 * thread is seized and detached at each pause, because a thread that stayed seized would get EINTR
 * from signals that it ignores. If pitviper dies, the kernel detaches it. ptrace ties a tracee to
 * one thread, so all calls must come from the same one. */
#pragma once

#include "target/ptrace/seize.h"
#include "target/threads.h"

/* State that lasts from one pause to the next. All zeros is ready for use. */
struct pv_pauser {
    /* Stragglers are threads that were interrupted but have not stopped yet, because they are
     * waiting for a CPU or are deep in the kernel. ptrace cannot detach a thread before it
     * stops. */
    struct pv_tracees stragglers;
};

enum pv_pause_state {
    PV_PAUSE_NONE,    /* it has another tracer, ptrace is forbidden, or it has ended */
    PV_PAUSE_PENDING, /* it will stop before it runs any more of its own code */
    PV_PAUSE_STOPPED,
};

struct pv_pause {
    struct pv_pauser *pauser;
    struct pv_tracee tracee;
    enum pv_pause_state state;
    int signal;                      /* that it was about to receive; delivered on detach */
    struct pv_syscall_state syscall; /* where it stopped, once it has; else `pc` is 0 */
};

/* Seizes and interrupts the thread, without waiting for it to stop. */
enum pv_pause_state pv_pause_begin(struct pv_pause *pause, struct pv_pauser *pauser, pid_t pid,
                                   pid_t tid);

/* Spins for as long as a thread that is on a CPU takes to stop. */
enum pv_pause_state pv_pause_await(struct pv_pause *pause);

/* Leaves a pending thread seized, so that the next pv_pause_begin() on it continues this pause. */
void pv_pause_defer(struct pv_pause *pause);

bool pv_pauser_has_deferred(const struct pv_pauser *pauser, pid_t tid);

/* Whether the thread of a deferred pause has stopped or ended by now. */
bool pv_pause_has_stopped(pid_t pid, pid_t tid);

/* Sleeps until SIGCHLD says that some tracee may have stopped. False if `deadline` came first.
 * SIGCHLD must be blocked. */
bool pv_pause_await_any_stop(int64_t deadline);

/* Whether the thread is a straggler, which looks asleep once it has stopped. */
bool pv_pauser_holds(const struct pv_pauser *pauser, pid_t tid);

/* Cancels the deferred pauses. Their threads are detached as soon as they stop. */
void pv_pauser_abandon(struct pv_pauser *pauser);

/* Detaches the thread, or makes it a straggler if it has not stopped yet. Safe to repeat. */
void pv_pause_release(struct pv_pause *pause);

/* Detaches the stragglers that have stopped, except deferred ones. Call it on SIGCHLD. */
void pv_pauser_detach_stopped(struct pv_pauser *pauser);

/* Cancels deferred pauses, and waits briefly to detach every straggler. For the end of a
 * recording. */
void pv_pauser_drain(struct pv_pauser *pauser);

/* Drains and frees. The kernel detaches any remaining straggler when pitviper exits. */
void pv_pauser_release(struct pv_pauser *pauser);
