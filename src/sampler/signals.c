#include "sampler/signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/scope.h"
#include "base/watched/watched.h"

/* They are blocked rather than ignored, so what a launched program inherits is left alone. */
static sigset_t write_failures(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    return set;
}

void pv_signals_ignore_write_failures(void)
{
    sigset_t set = write_failures();
    sigprocmask(SIG_BLOCK, &set, NULL);
}

void pv_signals_hold(struct pv_signals *signals)
{
    *signals = (struct pv_signals){.is_held = true};
    sigemptyset(&signals->awaited);
    sigaddset(&signals->awaited, SIGINT);
    sigaddset(&signals->awaited, SIGQUIT);
    sigaddset(&signals->awaited, SIGTERM);
    sigaddset(&signals->awaited, SIGTSTP);
    struct sigaction hangup;
    /* nohup ignores it. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals->awaited, SIGHUP);
    signals->pending_fd = signalfd(-1, &signals->awaited, SFD_CLOEXEC);

    sigset_t blocked = signals->awaited;
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, &signals->original_mask);
    /* While it is ignored, the kernel neither sends it nor keeps a child's exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child_action);
}

void pv_signals_relay(struct pv_signals *signals, pv_signal_relay *relay, void *context)
{
    signals->relay = relay;
    signals->relay_context = context;
    sigaddset(&signals->awaited, SIGUSR1);
    sigaddset(&signals->awaited, SIGUSR2);
    sigset_t polled = signals->awaited;
    sigaddset(&polled, SIGCHLD);
    sigprocmask(SIG_BLOCK, &polled, NULL);
    signals->pending_fd = signalfd(signals->pending_fd, &polled, SFD_CLOEXEC);
}

enum pv_wake pv_signals_wait(struct pv_signals *signals, int64_t deadline, bool for_child)
{
    sigset_t set = signals->awaited;
    if (for_child)
        sigaddset(&set, SIGCHLD);
    siginfo_t info;
    int number;
    do {
        struct timespec span = pv_clock_span(deadline - pv_clock_now());
        number = sigtimedwait(&set, &info, &span);
    } while (number < 0 && errno == EINTR);
    if (number < 0)
        return PV_WAKE_DEADLINE;
    if (number == SIGCHLD)
        return PV_WAKE_CHILD;
    if (number == SIGTSTP)
        return PV_WAKE_SUSPEND;
    bool is_stop = number != SIGUSR1 && number != SIGUSR2;
    if (is_stop) {
        signals->stop_signal = number;
        signals->stopped_at = pv_clock_now();
    }
    if (signals->relay)
        signals->relay(signals->relay_context, &info);
    return is_stop ? PV_WAKE_STOP : PV_WAKE_RELAYED;
}

enum pv_wake pv_signals_wait_or_poll(struct pv_signals *signals, int64_t deadline, const int *fds,
                                     size_t count)
{
    struct pollfd polled[1 + PV_SIGNALS_POLL_LIMIT] = {{signals->pending_fd, .events = POLLIN}};
    for (size_t i = 0; i < count; i++)
        polled[1 + i] = (struct pollfd){fds[i], .events = POLLIN};
    struct timespec span = pv_clock_span(deadline - pv_clock_now());
    int ready = ppoll(polled, 1 + count, &span, NULL);
    if (polled[0].revents || signals->pending_fd < 0)
        return pv_signals_wait(signals, 0, signals->relay != NULL);
    return ready > 0 ? PV_WAKE_READABLE : PV_WAKE_DEADLINE;
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

void pv_signals_discard(int number)
{
    sigset_t set = set_of(number);
    sigtimedwait(&set, NULL, &(struct timespec){0});
}

void pv_signals_suspend(void)
{
    sigset_t set = set_of(SIGTSTP);
    pv_watched_raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void restore(const struct pv_signals *signals)
{
    sigaction(SIGCHLD, &signals->original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

void pv_signals_restore_for_exec(const struct pv_signals *signals)
{
    restore(signals);
    sigset_t set = write_failures();
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void pv_signals_release(struct pv_signals *signals)
{
    if (!signals->is_held)
        return;
    /* sudo and timeout pass on a signal that the whole process group has already had. And one that
     * has ended a launched program may not have been taken yet. */
    bool is_honoured = signals->stop_signal || signals->relay;
    signals->relay = NULL;
    while (is_honoured && pv_signals_wait(signals, 0, false) != PV_WAKE_DEADLINE)
        ;
    restore(signals);
    pv_close_at(&signals->pending_fd);
    signals->is_held = false;
}
