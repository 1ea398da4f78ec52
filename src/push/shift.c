#include "push/shift.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/scope.h"

/* Well within the 10 s after which Docker kills a container that it has asked to stop. */
#define OVERTIME (5 * PV_SECOND)

void pv_shift_begin(struct pv_shift *shift, int lifeline_fd)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* A terminal or systemd signals the agent too, which has yet to spool its last interval. */
    int signal_fd = lifeline_fd < 0 ? signalfd(-1, &signals, SFD_CLOEXEC) : -1;
    *shift = (struct pv_shift){signal_fd, lifeline_fd, INT64_MAX};
}

static void poll_for(struct pv_shift *shift, int64_t span)
{
    struct pollfd fds[] = {{shift->signal_fd, POLLIN, 0}, {shift->lifeline_fd, POLLIN, 0}};
    if (poll(fds, PV_COUNT(fds), (int)((span + PV_MILLISECOND - 1) / PV_MILLISECOND)) <= 0)
        return;
    shift->end = PV_MIN(shift->end, pv_clock_now() + (fds[0].revents ? 0 : OVERTIME));
    shift->lifeline_fd = -1;
}

bool pv_shift_wait(struct pv_shift *shift, int64_t deadline)
{
    if (deadline >= shift->end)
        return false;
    poll_for(shift, PV_MAX(deadline - pv_clock_now(), 0));
    return pv_clock_now() < shift->end;
}

bool pv_shift_is_over(struct pv_shift *shift)
{
    return !pv_shift_wait(shift, pv_clock_now());
}
