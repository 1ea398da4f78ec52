#include "recorder/when_stuck.h"

#include <sys/syscall.h>

#include "base/log.h"
#include "recorder/launch/ending.h"
#include "recorder/launch/sudo_user.h"
#include "recorder/stuck/job_watch.h"

/* A wake-up that is this late, or by half the limit, was held up by SIGSTOP or a frozen cgroup. */
#define SUSPENSION PV_SECOND

struct run {
    const struct pv_when_stuck *plan;
    struct pv_signals signals;
    struct pv_launch launch;
    struct pv_job_watch job;
};

static void run_release(struct run *run)
{
    pv_job_watch_release(&run->job);
    pv_launch_release(&run->launch);
    pv_signals_release(&run->signals);
}

static struct pv_error *launch(struct run *run, struct rlimit descriptors)
{
    struct pv_owner user;
    struct pv_launch_plan plan = {run->plan->program, PV_STREAMS_INHERITED,
                                  pv_sudo_user_find(&user) ? &user : NULL, descriptors};
    return pv_launch_start(&run->launch, &plan);
}

/* Fails only if none can be read. */
static struct pv_error *attach(struct run *run, int *status)
{
    const pv_pids *pids = run->plan->pids;
    for (size_t i = 0; i < pids->count; i++) {
        PV_AUTO_PTR(pv_error) error = pv_job_watch_add(&run->job, pids->items[i]);
        if (!error)
            continue;
        if (i + 1 == pids->count && !run->job.list.count)
            return PV_TAKE(error);
        pv_log_error(error);
        *status = EXIT_FAILURE;
    }
    return NULL;
}

static bool is_named(const struct run *run, const struct pv_process_watch *watch)
{
    PV_EACH (pid, run->plan->pids)
        if (pv_map_find(&watch->target->threads.by_tid, (uint64_t)*pid) ||
            *pid == watch->target->process->pid)
            return true;
    return false;
}

/* One that must end before the wait can: ranks may outlast their launcher. NULL if none is left. */
static const struct pv_process_watch *find_remaining(const struct run *run)
{
    PV_EACH (watch, &run->job.list)
        if (watch->has_had_interpreter || is_named(run, watch))
            return watch;
    return NULL;
}

/* False if the wait is over. A launched program may well survive a signal, and then hang. */
static bool rest(struct run *run)
{
    const struct pv_process_watch *remaining = run->plan->program ? NULL : find_remaining(run);
    if (!run->plan->program && !remaining)
        return false;
    if (remaining && remaining->target->exit_fd < 0)
        remaining->target->exit_fd =
            (int)syscall(SYS_pidfd_open, remaining->target->process->pid, 0);
    int exit_fd = remaining ? remaining->target->exit_fd : -1;
    int64_t due = PV_MAX(run->job.due, pv_clock_now());
    enum pv_wake wake;
    do {
        wake = pv_signals_wait_or_poll(&run->signals, due, &exit_fd, 1);
        pv_launch_collect(&run->launch);
        if (run->launch.has_exited || (wake == PV_WAKE_STOP && !run->plan->program))
            return false;
    } while (wake == PV_WAKE_CHILD || wake == PV_WAKE_RELAYED || wake == PV_WAKE_STOP);
    if (wake == PV_WAKE_SUSPEND)
        pv_signals_suspend();
    if (wake == PV_WAKE_SUSPEND || pv_clock_now() > due + PV_MIN(SUSPENSION, run->plan->limit / 2))
        pv_job_watch_restart(&run->job);
    return true;
}

static struct pv_error *watch_and_dump(struct run *run)
{
    for (bool is_first = true; !pv_job_watch_step(&run->job); is_first = false) {
        if (is_first && !run->plan->program && !run->job.has_had_interpreter)
            pv_log_note("waiting for Python to start in the processes or their descendants");
        if (rest(run))
            continue;
        if (!run->plan->program && !run->signals.stop_signal)
            pv_log_note("the processes have ended without getting stuck");
        return NULL;
    }
    PV_AUTO_ARRAY pv_pids roots = {0};
    pv_job_watch_list_roots(&run->job, &roots);
    pv_job_watch_release(&run->job);
    run->job = (struct pv_job_watch){0};
    if (!roots.count)
        return pv_error_new(PV_GONE, "the processes ended before they could be dumped");
    return run->plan->dump(run->plan->context, &roots);
}

struct pv_error *pv_when_stuck_run(const struct pv_when_stuck *plan, int *status)
{
    PV_AUTO(run) run = {.plan = plan};
    pv_signals_hold(&run.signals);
    if (plan->program)
        pv_launch_prepare(&run.launch, &run.signals);
    struct rlimit descriptors = pv_descriptors_raise_limit();
    pv_job_watch_init(&run.job, plan->limit, run.signals.pending_fd,
                      plan->program ? &run.launch.other_children : NULL);
    PV_TRY(plan->program ? launch(&run, descriptors) : attach(&run, status));
    struct pv_error *error = watch_and_dump(&run);
    if (plan->program) {
        struct pv_ending ending = {.launch = &run.launch};
        pv_ending_begin(&ending);
        *status = pv_ending_finish(&ending, error);
    }
    return error;
}
