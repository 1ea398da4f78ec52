#include "target/ptrace/pause.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "base/clock.h"
#include "base/watched/watched.h"
#include "target/ptrace/stopped.h"

/* A thread that is on a CPU stops within about 10 µs. Sleeping for that would double the pause. */
#define SPIN_TIME (60 * PV_MICROSECOND)
#define LAST_WAIT (200 * PV_MILLISECOND)

static enum pv_pause_state check(struct pv_pause *pause)
{
    enum pv_tracee_event event = pv_seize_check(&pause->tracee, &pause->signal);
    if (event == PV_TRACEE_RUNS)
        return PV_PAUSE_PENDING;
    if (event == PV_TRACEE_STOPPED) {
        /* At once: if pitviper is killed before this, the thread's call fails with EINTR. */
        pv_stopped_restart_syscall(pause->tracee.tid, &pause->syscall);
        return PV_PAUSE_STOPPED;
    }
    /* A thread that calls exec takes over the id of the first. */
    struct pv_tracee first = {pause->tracee.pid, pause->tracee.pid, false};
    if (pause->tracee.tid != first.tid && pv_seize_is_held(first.tid))
        PV_PUSH(&pause->pauser->stragglers.list, first);
    return PV_PAUSE_NONE;
}

/* For a thread that was seized a while ago. After an exec, its id may belong to a thread that was
 * never seized. */
static enum pv_pause_state check_again(struct pv_pause *pause)
{
    enum pv_pause_state state = check(pause);
    return state == PV_PAUSE_PENDING && !pv_seize_is_held(pause->tracee.tid) ? PV_PAUSE_NONE
                                                                             : state;
}

static struct pv_tracee *find_straggler(const struct pv_pauser *pauser, pid_t tid)
{
    PV_EACH (tracee, &pauser->stragglers.list)
        if (tracee->tid == tid)
            return tracee;
    return NULL;
}

bool pv_pauser_holds(const struct pv_pauser *pauser, pid_t tid)
{
    return find_straggler(pauser, tid) != NULL;
}

enum pv_pause_state pv_pause_begin(struct pv_pause *pause, struct pv_pauser *pauser, pid_t pid,
                                   pid_t tid)
{
    *pause = (struct pv_pause){.pauser = pauser, .tracee = {pid, tid, false}};
    /* Only the task that seized a thread can let it go, so that task must not get stuck. */
    pv_watched_pin(true);
    struct pv_tracee *straggler = find_straggler(pauser, tid);
    if (straggler) {
        PV_SWAP_REMOVE(&pauser->stragglers.list, straggler);
        return pause->state = check_again(pause);
    }
    return pause->state = pv_seize(tid, &pauser->stragglers) ? check(pause) : PV_PAUSE_NONE;
}

enum pv_pause_state pv_pause_await(struct pv_pause *pause)
{
    int64_t deadline = pv_clock_now() + SPIN_TIME;
    while (pause->state == PV_PAUSE_PENDING && pv_clock_now() < deadline)
        pause->state = check(pause);
    return pause->state;
}

void pv_pause_defer(struct pv_pause *pause)
{
    pause->tracee.is_awaited = true;
    PV_PUSH(&pause->pauser->stragglers.list, pause->tracee);
    pause->state = PV_PAUSE_NONE;
}

bool pv_pauser_has_deferred(const struct pv_pauser *pauser, pid_t tid)
{
    const struct pv_tracee *straggler = find_straggler(pauser, tid);
    return straggler && straggler->is_awaited;
}

bool pv_pause_has_stopped(pid_t pid, pid_t tid)
{
    int signal;
    return pv_seize_check(&(struct pv_tracee){pid, tid, true}, &signal) != PV_TRACEE_RUNS ||
           !pv_seize_is_held(tid);
}

bool pv_pause_await_any_stop(int64_t deadline)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    int64_t left = deadline - pv_clock_now();
    struct timespec span = pv_clock_span(left);
    return left > 0 && (sigtimedwait(&child, NULL, &span) == SIGCHLD || errno == EINTR);
}

void pv_pauser_abandon(struct pv_pauser *pauser)
{
    PV_EACH (tracee, &pauser->stragglers.list)
        tracee->is_awaited = false;
    pv_pauser_detach_stopped(pauser);
}

void pv_pause_release(struct pv_pause *pause)
{
    if (pause->state == PV_PAUSE_PENDING)
        pause->state = check_again(pause);
    if (pause->state == PV_PAUSE_STOPPED) {
        /* This fails only if the thread is being killed, and then it has to be reaped. */
        if (ptrace(PTRACE_DETACH, pause->tracee.tid, NULL, (void *)(intptr_t)pause->signal) != 0)
            pause->state = PV_PAUSE_PENDING;
    }
    if (pause->state == PV_PAUSE_PENDING)
        PV_PUSH(&pause->pauser->stragglers.list, pause->tracee);
    pause->state = PV_PAUSE_NONE;
    if (pause->pauser)
        pv_watched_pin(pause->pauser->stragglers.list.count != 0);
}

void pv_pauser_detach_stopped(struct pv_pauser *pauser)
{
    struct pv_tracees *stragglers = &pauser->stragglers;
    for (size_t i = stragglers->list.count; i-- > 0;) {
        struct pv_pause pause = {pauser, stragglers->list.items[i], .state = PV_PAUSE_PENDING};
        if (pause.tracee.is_awaited)
            continue;
        PV_SWAP_REMOVE(&stragglers->list, &stragglers->list.items[i]);
        pv_pause_release(&pause);
    }
}

void pv_pauser_drain(struct pv_pauser *pauser)
{
    int64_t deadline = pv_clock_now() + LAST_WAIT;
    struct timespec step = pv_clock_span(100 * PV_MICROSECOND);
    for (pv_pauser_abandon(pauser); pauser->stragglers.list.count && pv_clock_now() < deadline;
         pv_pauser_detach_stopped(pauser))
        nanosleep(&step, NULL);
}

void pv_pauser_release(struct pv_pauser *pauser)
{
    pv_pauser_drain(pauser);
    PV_ARRAY_RELEASE(&pauser->stragglers.list);
}
