/* Takes signals only between ticks, so that none ends or suspends pitviper during a pause. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct pv_signals {
    bool is_held;
    sigset_t original_mask;
    struct sigaction original_child_action;
    sigset_t awaited;
    int pending_fd;        /* readable while one of those is pending */
    int stop_signal;       /* the SIGINT, SIGTERM or SIGHUP that asked for the end; or 0 */
    bool is_from_terminal; /* so the rest of the process group got it too */
};

enum pv_wake {
    PV_WAKE_DEADLINE,
    PV_WAKE_CHILD,
    PV_WAKE_READABLE,
    PV_WAKE_SUSPEND, /* Ctrl-Z: the caller is to tidy up, and then call pv_signals_suspend() */
    PV_WAKE_STOP,
};

/* For the whole run: a closed pipe or a file-size limit is to give an error, not a signal. */
void pv_signals_ignore_write_failures(void);

void pv_signals_hold(struct pv_signals *signals);

/* Sleeps until `deadline` on the monotonic clock, or a signal. SIGCHLD counts only if asked for. */
enum pv_wake pv_signals_wait(struct pv_signals *signals, int64_t deadline, bool for_child);

/* The same, but it also ends when either descriptor is readable. A negative one is ignored. */
enum pv_wake pv_signals_wait_or_poll(struct pv_signals *signals, int64_t deadline, int first_fd,
                                     int second_fd);

/* Returns once pitviper has been continued. */
void pv_signals_suspend(void);

/* In a child that is about to call exec: gives it the signal state that pitviper was given. */
void pv_signals_restore_for_exec(const struct pv_signals *signals);

/* Lets signals act again. A request to stop that has been honoured is not raised again. */
void pv_signals_release(struct pv_signals *signals);
