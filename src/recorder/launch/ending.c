#include "recorder/launch/ending.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "target/process.h"
#include "target/ptrace/seize.h"

/* Also lets helpers go that only wait for their parent's end, as multiprocessing's do. */
#define MOMENT (250 * PV_MILLISECOND)
/* For a process that SIGKILL does not reach: it is another user's, or hangs in the kernel. */
#define KILL_PATIENCE (10 * PV_SECOND)
#define LONGEST_SLEEP PV_SECOND

enum {
    MOST_NAMED = 5,
    LONGEST_COMMAND = 60,
};

/* A thread that was slow to stop can outlast the engine that paused it. */
static void let_go_of_tracee(void)
{
    siginfo_t event = {0};
    int signal;
    if (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT) == 0 && event.si_pid &&
        pv_seize_is_stop(&event, &signal))
        ptrace(PTRACE_DETACH, event.si_pid, NULL, (void *)(intptr_t)signal);
}

static bool has_exited(struct pv_launch *launch)
{
    let_go_of_tracee();
    pv_launch_collect(launch);
    return launch->has_exited;
}

static bool have_all_exited(struct pv_launch *launch)
{
    return has_exited(launch) && pv_launch_is_over(launch);
}

/* Signals are passed on meanwhile. False if the deadline came first. */
static bool await(struct pv_launch *launch, bool (*condition)(struct pv_launch *), int64_t deadline)
{
    while (!condition(launch)) {
        int64_t now = pv_clock_now();
        if (now >= deadline)
            return false;
        if (pv_signals_wait(launch->signals, PV_MIN(deadline, now + LONGEST_SLEEP), true) ==
            PV_WAKE_SUSPEND)
            pv_signals_suspend();
    }
    return true;
}

static void send_to(const pv_pids *pids, int number)
{
    PV_EACH (pid, pids)
        kill(*pid, number);
}

/* Parents go first, so that none replaces a child that it has lost. A process that is stopped takes
 * SIGTERM only once it is continued. */
static void terminate(struct pv_ending *ending)
{
    struct pv_launch *launch = ending->launch;
    ending->had_exited = has_exited(launch);
    PV_AUTO_ARRAY pv_pids running = {0};
    pv_launch_list(launch, &running);
    send_to(&running, SIGTERM);
    send_to(&running, SIGCONT);
    launch->is_terminated = running.count > 0;
    ending->due = pv_clock_now();
}

static void describe(const pv_pids *pids, struct pv_text *text)
{
    for (size_t i = 0; i < PV_MIN(pids->count, (size_t)MOST_NAMED); i++) {
        PV_AUTO_PTR(pv_process) process = pv_process_open_opaque(pids->items[i], NULL);
        PV_AUTO(pv_text) command = {0};
        pv_process_command(process, &command);
        size_t length = pv_text_length(&command);
        pv_text_printf(text, "%s%d (%.*s%s)", i ? ", " : "", process->pid, LONGEST_COMMAND,
                       length ? pv_text_string(&command) : process->name,
                       length > LONGEST_COMMAND ? "..." : "");
    }
    if (pids->count > MOST_NAMED)
        pv_text_printf(text, " and %zu more", pids->count - MOST_NAMED);
}

static void note_running(const struct pv_launch *launch, const char *preface)
{
    PV_AUTO_ARRAY pv_pids running = {0};
    pv_launch_list(launch, &running);
    PV_AUTO(pv_text) names = {0};
    describe(&running, &names);
    if (running.count)
        pv_log_note("%s process%s %s", preface, running.count == 1 ? "" : "es",
                    pv_text_string(&names));
}

/* One may have forked just before it died. */
static bool kill_the_rest(struct pv_launch *launch)
{
    PV_AUTO_ARRAY pv_pids running = {0};
    pv_launch_list(launch, &running);
    send_to(&running, SIGKILL);
    return have_all_exited(launch);
}

static void see_out_terminated(const struct pv_ending *ending)
{
    struct pv_launch *launch = ending->launch;
    bool kills = ending->cause == PV_ENDING_DURATION;
    if (have_all_exited(launch))
        return;
    if (kills)
        pv_log_note("waiting up to %g s for it to end; --kill-after sets that time",
                    (double)ending->kill_after / PV_SECOND);
    else
        note_running(launch, "waiting for");
    if (await(launch, have_all_exited, kills ? ending->due + ending->kill_after : INT64_MAX))
        return;
    note_running(launch, "sending SIGKILL to");
    await(launch, kill_the_rest, pv_clock_now() + KILL_PATIENCE);
}

void pv_ending_begin(struct pv_ending *ending)
{
    struct pv_launch *launch = ending->launch;
    if (!launch->pid)
        return;
    if (ending->cause != PV_ENDING_NONE && pv_clock_now() >= ending->due)
        terminate(ending);
    bool is_bounded = launch->is_terminated && ending->cause == PV_ENDING_DURATION;
    await(launch, have_all_exited,
          pv_clock_now() + (is_bounded ? PV_MIN(MOMENT, ending->kill_after) : MOMENT));
}

const char *pv_ending_remark(struct pv_ending *ending)
{
    if (!ending->launch->is_terminated)
        return NULL;
    ending->was_remarked = true;
    return ending->cause == PV_ENDING_DURATION
               ? "The program is ended with SIGTERM, as --duration has run out."
               : "The program is ended with SIGTERM, as it is no longer watched.";
}

/* The kernel can take seconds to free a large process, which needs no explaining. */
static void note_waiting(pid_t pid, const struct pv_error *failure)
{
    PV_AUTO_PTR(pv_process) process = pv_process_open_opaque(pid, NULL);
    if (!pv_process_find_reader(process))
        return;
    if (failure)
        pv_log_note("%s", failure->message);
    pv_log_note("waiting for the program, process %d, to end; signals are passed on to it", pid);
}

static void await_program(struct pv_ending *ending, const struct pv_error *failure)
{
    struct pv_launch *launch = ending->launch;
    note_waiting(launch->pid, failure);
    /* Once it has had a signal, it takes as long as it needs. */
    if (await(launch, has_exited, ending->cause == PV_ENDING_NONE ? INT64_MAX : ending->due) ||
        (launch->signals->stop_signal && await(launch, has_exited, INT64_MAX)))
        await(launch, have_all_exited, pv_clock_now() + MOMENT);
    else
        terminate(ending);
}

int pv_ending_finish(struct pv_ending *ending, const struct pv_error *failure)
{
    struct pv_launch *launch = ending->launch;
    if (!launch->pid)
        return 0;
    if (!launch->is_terminated && !has_exited(launch))
        await_program(ending, failure);
    if (launch->is_terminated && !ending->was_remarked)
        pv_log_note("%s", pv_ending_remark(ending));
    if (launch->is_terminated)
        see_out_terminated(ending);
    int status = launch->is_terminated && !ending->had_exited ? 0 : launch->status;
    if (status)
        pv_launch_show_output(launch);
    note_running(launch, "still running:");
    return status;
}
