/* Takes signals only between ticks, so that none ends or suspends pitviper during a pause. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef void pv_signal_relay(void *context, const siginfo_t *signal);

struct pv_signals {
    bool is_held;
    sigset_t original_mask;
    struct sigaction original_child_action;
    sigset_t awaited;
    int pending_fd;     /* readable while one of those is pending */
    int stop_signal;    /* the SIGINT, SIGQUIT, SIGTERM or SIGHUP that asked for the end; or 0 */
    int64_t stopped_at; /* when that was taken */
    pv_signal_relay *relay;
    void *relay_context;
};

#define PV_SIGNALS_POLL_LIMIT 8 /* descriptors */

enum pv_wake {
    PV_WAKE_DEADLINE,
    PV_WAKE_CHILD,
    PV_WAKE_READABLE,
    PV_WAKE_RELAYED, /* by a signal that was only for the launched program */
    PV_WAKE_SUSPEND, /* Ctrl-Z: the caller is to tidy up, and then call pv_signals_suspend() */
    PV_WAKE_STOP,
};

/* For the whole run: a closed pipe or a file-size limit is to give an error, not a signal. */
void pv_signals_ignore_write_failures(void);

void pv_signals_hold(struct pv_signals *signals);

/* For a pitviper that stands between a program and whoever started it. Each wait then gives `relay`
 * the signals that ask for the end, and also SIGUSR1 and SIGUSR2. */
void pv_signals_relay(struct pv_signals *signals, pv_signal_relay *relay, void *context);

/* Sleeps until `deadline` on the monotonic clock, or a signal. SIGCHLD counts only if asked for. */
enum pv_wake pv_signals_wait(struct pv_signals *signals, int64_t deadline, bool for_child);

/* The same, but it also ends when one of the descriptors is readable. A negative one is ignored.
 * SIGCHLD counts if there is a relay. */
enum pv_wake pv_signals_wait_or_poll(struct pv_signals *signals, int64_t deadline, const int *fds,
                                     size_t count);

/* Returns once pitviper has been continued. */
void pv_signals_suspend(void);

/* Forgets a signal that is pending. */
void pv_signals_discard(int number);

/* In a child that is about to call exec: gives it the signal state that pitviper was given. */
void pv_signals_restore_for_exec(const struct pv_signals *signals);

/* Lets signals act again. A request to stop that has been honoured is not raised again. */
void pv_signals_release(struct pv_signals *signals);
