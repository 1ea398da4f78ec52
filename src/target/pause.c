#include "target/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "target/procfs.h"
#include "target/stopped.h"

/* A thread that is on a CPU stops within about 10 µs. Sleeping for that would double the pause. */
#define SPIN_TIME (60 * PV_MICROSECOND)
#define LAST_WAIT (200 * PV_MILLISECOND)

static bool is_own_child(pid_t tid)
{
    PV_AUTO_FREE char *path = pv_sprintf("/proc/%d/status", tid);
    PV_AUTO(pv_text) status = {0};
    uint64_t pid, parent;
    return pv_procfs_read(AT_FDCWD, path, PV_PROCFS_STATUS_LIMIT, &status) &&
           pv_procfs_number(pv_procfs_cursor(&status), "Tgid:", 10, &pid) &&
           pv_procfs_number(pv_procfs_cursor(&status), "PPid:", 10, &parent) && (pid_t)pid == tid &&
           (pid_t)parent == getpid();
}

/* WNOWAIT leaves a signal with the thread, which would lose it if pitviper were killed now. */
static bool peek(pid_t tid, siginfo_t *event)
{
    event->si_pid = 0;
    return waitid(P_PID, (id_t)tid, event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static enum pv_hold check(struct pv_pause *pause)
{
    siginfo_t event;
    if (!peek(pause->tid, &event))
        return PV_HOLD_NONE;
    if (event.si_pid == 0)
        return PV_HOLD_PENDING;
    if (event.si_code == CLD_TRAPPED) {
        bool is_event = event.si_status >> 8;
        pause->signal = is_event ? 0 : event.si_status;
        return PV_HOLD_STOPPED;
    }
    /* A tracee that ended stays a zombie until its tracer collects it. The status of a child is
     * for whoever launched it. */
    if (!is_own_child(pause->tid))
        waitid(P_PID, (id_t)pause->tid, &event, WEXITED | WNOHANG | __WALL);
    return PV_HOLD_NONE;
}

static bool take_out(pv_tids *list, pid_t tid)
{
    PV_EACH (item, list) {
        if (*item == tid) {
            PV_SWAP_REMOVE(list, item);
            return true;
        }
    }
    return false;
}

enum pv_hold pv_pause_begin(struct pv_pause *pause, struct pv_pauser *pauser, pid_t tid,
                            bool is_running)
{
    *pause = (struct pv_pause){.pauser = pauser, .tid = tid};
    if (take_out(&pauser->stragglers, tid) || take_out(&pauser->awaited, tid))
        return pause->hold = check(pause);
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return PV_HOLD_NONE;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    int64_t deadline = pv_clock_now() + (is_running ? SPIN_TIME : 0);
    do
        pause->hold = check(pause);
    while (pause->hold == PV_HOLD_PENDING && pv_clock_now() < deadline);
    return pause->hold;
}

void pv_pause_defer(struct pv_pause *pause)
{
    PV_PUSH(&pause->pauser->awaited, pause->tid);
    pause->hold = PV_HOLD_NONE;
}

bool pv_pause_has_landed(pid_t tid)
{
    siginfo_t event;
    return !peek(tid, &event) || event.si_pid != 0;
}

bool pv_pause_await_landing(int64_t deadline)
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
    PV_EACH (tid, &pauser->awaited)
        PV_PUSH(&pauser->stragglers, *tid);
    pauser->awaited.count = 0;
    pv_pauser_settle(pauser);
}

void pv_pause_release(struct pv_pause *pause)
{
    if (pause->hold == PV_HOLD_PENDING)
        pause->hold = check(pause);
    if (pause->hold == PV_HOLD_STOPPED) {
        pv_stopped_restart_call(pause->tid);
        /* This fails only if the thread is being killed; it then has to be collected. */
        if (ptrace(PTRACE_DETACH, pause->tid, NULL, (void *)(intptr_t)pause->signal) != 0)
            pause->hold = PV_HOLD_PENDING;
    }
    if (pause->hold == PV_HOLD_PENDING)
        PV_PUSH(&pause->pauser->stragglers, pause->tid);
    pause->hold = PV_HOLD_NONE;
}

void pv_pauser_settle(struct pv_pauser *pauser)
{
    for (size_t i = pauser->stragglers.count; i-- > 0;) {
        struct pv_pause pause = {pauser, pauser->stragglers.items[i], PV_HOLD_PENDING, 0};
        PV_SWAP_REMOVE(&pauser->stragglers, &pauser->stragglers.items[i]);
        pv_pause_release(&pause);
    }
}

void pv_pauser_drain(struct pv_pauser *pauser)
{
    int64_t deadline = pv_clock_now() + LAST_WAIT;
    struct timespec step = pv_clock_span(100 * PV_MICROSECOND);
    for (pv_pauser_settle(pauser); pauser->stragglers.count && pv_clock_now() < deadline;
         pv_pauser_settle(pauser))
        nanosleep(&step, NULL);
}

void pv_pauser_release(struct pv_pauser *pauser)
{
    pv_pauser_drain(pauser);
    PV_ARRAY_RELEASE(&pauser->stragglers);
    PV_ARRAY_RELEASE(&pauser->awaited);
}
