#include "target/ptrace/seize.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/watched/watched.h"
#include "target/procfs.h"

/* For the signal handler, which runs only within pv_seize(). */
static const struct pv_tracees *volatile seized_meanwhile;

/* WNOWAIT leaves a signal with the thread, which would lose it if pitviper were killed now. */
static bool peek(pid_t tid, siginfo_t *event)
{
    event->si_pid = 0;
    return waitid(P_PID, (id_t)tid, event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* gVisor's waitid() misreports both the kind of event and the signal, so PTRACE_GETSIGINFO is
 * asked. */
bool pv_seize_is_stop(const siginfo_t *event, int *signal)
{
    siginfo_t stop;
    bool is_told = ptrace(PTRACE_GETSIGINFO, event->si_pid, NULL, &stop) == 0;
    *signal = is_told && stop.si_code >> 8 != PTRACE_EVENT_STOP ? stop.si_signo : 0;
    return is_told || event->si_code == CLD_TRAPPED;
}

/* A tracee that has ended stays a zombie until its tracer does this. */
static void reap(pid_t tid)
{
    siginfo_t event;
    waitid(P_PID, (id_t)tid, &event, WEXITED | WNOHANG | __WALL);
}

static void reap_ended_threads(int number)
{
    (void)number;
    int saved = errno, signal;
    siginfo_t event;
    PV_EACH (tracee, &seized_meanwhile->list)
        if (tracee->tid != tracee->pid && peek(tracee->tid, &event) && event.si_pid &&
            !pv_seize_is_stop(&event, &signal))
            reap(tracee->tid);
    errno = saved;
}

/* PTRACE_SEIZE waits for any exec in the process to finish, and exec waits for the process's other
 * threads to be reaped. If some are our tracees that would deadlock, so a SIGCHLD handler reaps
 * them during the call. */
static bool seize_beside_others(pid_t tid, const struct pv_tracees *others)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    struct sigaction usual;
    seized_meanwhile = others;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_ended_threads}, &usual);
    /* The signal for one that has ended already may have been taken. */
    reap_ended_threads(SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &child, NULL);
    bool is_seized = ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0;
    sigprocmask(SIG_BLOCK, &child, NULL);
    sigaction(SIGCHLD, &usual, NULL);
    /* Whoever waits for the others is still to be woken. */
    pv_watched_raise(SIGCHLD);
    return is_seized;
}

bool pv_seize_is_held(pid_t tid)
{
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

bool pv_seize(pid_t tid, const struct pv_tracees *others)
{
    bool is_seized = others->list.count ? seize_beside_others(tid, others)
                                        : ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0;
    if (is_seized)
        pv_seize_is_held(tid);
    return is_seized;
}

static bool is_own_child(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    struct pv_stat stat;
    return pv_procfs_read_stat(AT_FDCWD, path, &stat) && stat.parent == getpid();
}

enum pv_tracee_event pv_seize_check(const struct pv_tracee *tracee, int *signal)
{
    siginfo_t event;
    if (!peek(tracee->tid, &event))
        return PV_TRACEE_GONE;
    if (event.si_pid == 0)
        return PV_TRACEE_RUNS;
    if (pv_seize_is_stop(&event, signal))
        return PV_TRACEE_STOPPED;
    /* The status of a child is for whoever launched it. */
    if (tracee->tid != tracee->pid || !is_own_child(tracee->pid))
        reap(tracee->tid);
    return PV_TRACEE_GONE;
}
