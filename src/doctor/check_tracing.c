#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "doctor/check_preemption.h"
#include "doctor/checks.h"
#include "doctor/dummy.h"
#include "host/access.h"
#include "target/process.h"
#include "target/ptrace/pause.h"
#include "target/ptrace/stopped.h"

#define STOP_PATIENCE (5 * PV_SECOND)

enum {
    PREEMPTIONS = 20
};

static struct pv_error *try_reading(pid_t pid)
{
    PV_AUTO_PTR(pv_process) process = NULL;
    struct pv_error *error = pv_process_open(pid, &process);
    return error ? pv_access_explain(error, pid) : NULL;
}

static bool stops(struct pv_pause *pause, struct pv_pauser *pauser, pid_t pid)
{
    int64_t deadline = pv_clock_now() + STOP_PATIENCE;
    pv_pause_begin(pause, pauser, pid, pid);
    while (pv_pause_await(pause) == PV_PAUSE_PENDING && pv_clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = PV_MILLISECOND}, NULL);
    struct pv_registers registers;
    pv_address descriptor;
    return pause->state == PV_PAUSE_STOPPED &&
           pv_stopped_read_registers(pid, &registers, &descriptor);
}

static struct pv_error *try_pausing(pid_t pid)
{
    PV_AUTO(pv_pauser) pauser = {0};
    PV_AUTO(pv_pause) pause = {0};
    if (!stops(&pause, &pauser, pid))
        return pv_error_remedy(
            pv_error_new(PV_DENIED, "ptrace is refused, so --native and --blocking read running "
                                    "threads as with --nonblocking"),
            "allow ptrace() in the seccomp filter, or in Docker add --cap-add SYS_PTRACE");
    pv_pause_release(&pause);
    if (pv_seize_is_held(pid))
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "a paused child could not be let go"),
                               "give --nonblocking whenever --native or --locals is given");
    return NULL;
}

static void check_running_child(struct pv_findings *findings, const struct pv_dummy *dummy)
{
    unsigned on_time;
    struct pv_error *error = pv_check_preemption(dummy, PREEMPTIONS, &on_time);
    if (error)
        pv_findings_fault(findings, "launch", PV_VERDICT_LIMITED,
                          pv_error_context(error,
                                           "a child can be read, but without eBPF the stacks "
                                           "of running threads are approximate"));
    else
        pv_findings_pass(findings, "launch",
                         "a child can be read, and was kept still in %u of %d tries", on_time,
                         PREEMPTIONS);
}

/* Yama favours ancestors, so the reading is left to a sibling. */
static struct pv_error *try_attaching(pid_t pid)
{
    pid_t sibling = fork();
    if (sibling == 0) {
        struct pv_process *process = NULL;
        _exit(pv_process_open(pid, &process) ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status;
    if (sibling < 0 || waitpid(sibling, &status, 0) < 0)
        return pv_error_errno(errno, "cannot run a child");
    return status == 0 ? NULL : pv_access_explain(pv_error_new(PV_DENIED, "cannot attach"), pid);
}

static void check_on(struct pv_findings *findings, pid_t dummy)
{
    struct pv_error *error = try_pausing(dummy);
    if (error)
        pv_findings_fault(findings, "pause", PV_VERDICT_LIMITED, error);
    else
        pv_findings_pass(findings, "pause", "a child can be paused");

    error = try_attaching(dummy);
    if (error)
        pv_findings_fault(findings, "attach", PV_VERDICT_LIMITED, error);
    else
        pv_findings_pass(findings, "attach",
                         "a process of this user can be read, whoever started it");
}

void pv_check_tracing(struct pv_findings *findings)
{
    /* If SIGCHLD was inherited as ignored, no child's status could be had. */
    signal(SIGCHLD, SIG_DFL);
    PV_AUTO(pv_dummy) dummy = {0};
    struct pv_error *error = pv_dummy_start(&dummy) ?: try_reading(dummy.pid);
    if (error) {
        pv_findings_fault(findings, "launch", PV_VERDICT_FAILED, error);
        return;
    }
    check_running_child(findings, &dummy);
    check_on(findings, dummy.pid);
}
