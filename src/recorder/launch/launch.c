#include "recorder/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "recorder/launch/sudo_user.h"
#include "target/ptrace/seize.h"

enum {
    SIGNAL_STATUS_BASE = 128,
    MOST_COLLECTED_AT_ONCE = 1024, /* so that orphans without end hold up no tick */
};

void pv_launch_list(const struct pv_launch *launch, pv_pids *running)
{
    pv_descendants_list((struct pv_descendant_search){getpid(), .skipped = &launch->other_children},
                        running);
}

bool pv_launch_is_over(const struct pv_launch *launch)
{
    PV_AUTO_ARRAY pv_pids left = {0};
    struct pv_descendant_search search = {getpid(), &launch->other_children, .keeps_exited = true};
    pv_descendants_list(search, &left);
    return left.count == 0;
}

/* Alone, the program would have led the group that got the signal, so a group that it has made
 * since stands for that. */
static void pass_to(pid_t pid, const siginfo_t *signal, bool was_for_group)
{
    pid_t group = getpgid(pid);
    if (!was_for_group && pid != signal->si_pid)
        kill(pid, signal->si_signo);
    else if (was_for_group && group != getpgrp())
        kill(group == pid ? -group : pid, signal->si_signo);
}

static void pass_on(void *context, const siginfo_t *signal)
{
    struct pv_launch *launch = context;
    /* A terminal sends SIGHUP to its session's leader alone. */
    bool is_from_key = signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;
    bool was_for_group = pv_group_sentinel_saw(&launch->sentinel, signal->si_signo) || is_from_key;
    /* pitviper may have had it both ways. */
    if (was_for_group && !is_from_key)
        pv_signals_discard(signal->si_signo);
    PV_AUTO_ARRAY pv_pids recipients = {0};
    if (launch->pid && !launch->has_exited)
        PV_PUSH(&recipients, launch->pid);
    else if (launch->is_terminated)
        pv_launch_list(launch, &recipients);
    PV_EACH (pid, &recipients)
        pass_to(*pid, signal, was_for_group);
}

void pv_launch_prepare(struct pv_launch *launch, struct pv_signals *signals)
{
    launch->signals = signals;
    pv_group_sentinel_start(&launch->sentinel);
    pv_signals_relay(signals, pass_on, launch);
    PV_AUTO_ARRAY pv_pids other_children = {0};
    pv_launch_list(launch, &other_children);
    PV_EACH (pid, &other_children)
        pv_map_slot(&launch->other_children, (uint64_t)*pid);
}

static bool redirect(enum pv_launch_streams streams, FILE *captured)
{
    bool keeps_input = streams == PV_STREAMS_OFF_TERMINAL && !isatty(STDIN_FILENO);
    return (keeps_input || dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0) &&
           dup2(fileno(captured), STDOUT_FILENO) >= 0 && dup2(fileno(captured), STDERR_FILENO) >= 0;
}

/* Returns only on failure, with errno set. */
static void become(const struct pv_launch *launch, const struct pv_launch_plan *plan)
{
    pv_signals_restore_for_exec(launch->signals);
    if ((!launch->captured || redirect(plan->streams, launch->captured)) &&
        (!plan->user || pv_sudo_user_become(plan->user)) &&
        setrlimit(RLIMIT_NOFILE, &plan->descriptors) == 0)
        execvp(plan->arguments[0], plan->arguments);
}

static struct pv_error *start_failure(int number, const char *program)
{
    struct pv_error *error = pv_error_errno(number, "cannot start '%s'", program);
    if (number == EMFILE)
        return pv_error_remedy(error, PV_DESCRIPTORS_REMEDY);
    return pv_error_remedy(error,
                           "give a program that can be run, as in 'pitviper record -- python "
                           "app.py'; sudo has a PATH of its own");
}

struct pv_error *pv_launch_start(struct pv_launch *launch, const struct pv_launch_plan *plan)
{
    const char *name = plan->arguments[0];
    if (plan->streams != PV_STREAMS_INHERITED) {
        launch->captured = tmpfile();
        if (!launch->captured || fcntl(fileno(launch->captured), F_SETFD, FD_CLOEXEC) != 0)
            return pv_error_errno(errno, "cannot make a file for the program's output");
    }
    /* The child sends errno down this pipe, which a successful exec closes instead. */
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return start_failure(errno, name);
    PV_AUTO_FD int reader = ends[0];
    PV_AUTO_FD int writer = ends[1];
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t pid = fork();
    if (pid < 0)
        return start_failure(errno, name);
    int number;
    if (pid == 0) {
        become(launch, plan);
        number = errno;
        _exit(write(writer, &number, sizeof(number)) < 0);
    }
    pv_close_at(&writer);
    if (read(reader, &number, sizeof(number)) > 0) {
        waitpid(pid, NULL, 0);
        return start_failure(number, name);
    }
    launch->pid = pid;
    return NULL;
}

/* A tracer hears of stops too, whatever it asks for. Those are the engine's to take. */
static bool peek_exit(siginfo_t *event)
{
    int signal;
    event->si_pid = 0;
    return waitid(P_ALL, 0, event, WEXITED | WNOHANG | WNOWAIT) == 0 && event->si_pid &&
           !pv_seize_is_stop(event, &signal);
}

void pv_launch_collect(struct pv_launch *launch)
{
    siginfo_t event;
    for (int i = 0; launch->pid && i < MOST_COLLECTED_AT_ONCE && peek_exit(&event); i++) {
        int status = 0;
        waitpid(event.si_pid, &status, WNOHANG | __WALL);
        pv_map_remove(&launch->other_children, (uint64_t)event.si_pid);
        if (event.si_pid != launch->pid || launch->has_exited)
            continue;
        launch->has_exited = true;
        launch->status =
            WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    }
}

void pv_launch_show_output(const struct pv_launch *launch)
{
    char block[4096];
    struct stat file;
    if (!launch->captured || fstat(fileno(launch->captured), &file) != 0)
        return;
    /* By offset, as descendants that still run write at the file's position. */
    ssize_t size;
    for (off_t done = 0; done < file.st_size &&
                         (size = pread(fileno(launch->captured), block, sizeof(block), done)) > 0;
         done += size)
        fwrite(block, 1, (size_t)size, stderr);
}

void pv_launch_release(struct pv_launch *launch)
{
    if (launch->captured)
        fclose(launch->captured);
    pv_group_sentinel_release(&launch->sentinel);
    pv_map_release(&launch->other_children);
    *launch = (struct pv_launch){0};
}
