#include "push/lifetime.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/scope.h"

/* Well within the 10 s after which Docker kills a container that it has asked to stop. */
#define OVERTIME (5 * PV_SECOND)

void pv_lifetime_begin(struct pv_lifetime *lifetime, int lifeline_fd)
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
    *lifetime = (struct pv_lifetime){signal_fd, lifeline_fd, INT64_MAX};
}

static void poll_for(struct pv_lifetime *lifetime, int64_t span)
{
    struct pollfd fds[] = {{lifetime->signal_fd, POLLIN, 0}, {lifetime->lifeline_fd, POLLIN, 0}};
    if (poll(fds, PV_COUNT(fds), (int)((span + PV_MILLISECOND - 1) / PV_MILLISECOND)) <= 0)
        return;
    lifetime->end = PV_MIN(lifetime->end, pv_clock_now() + (fds[0].revents ? 0 : OVERTIME));
    lifetime->lifeline_fd = -1;
}

bool pv_lifetime_wait(struct pv_lifetime *lifetime, int64_t deadline)
{
    if (deadline >= lifetime->end)
        return false;
    poll_for(lifetime, PV_MAX(deadline - pv_clock_now(), 0));
    return pv_clock_now() < lifetime->end;
}

bool pv_lifetime_is_over(struct pv_lifetime *lifetime)
{
    return !pv_lifetime_wait(lifetime, pv_clock_now());
}
