#include "recorder/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "recorder/invoker.h"

#define GRACE (3 * PV_SECOND)

enum {
    SIGNAL_STATUS_BASE = 128
};

static bool redirect(FILE *captured)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return dup2(nothing, STDIN_FILENO) >= 0 && dup2(fileno(captured), STDOUT_FILENO) >= 0 &&
           dup2(fileno(captured), STDERR_FILENO) >= 0;
}

static struct pv_error *start_failure(int number, const char *program)
{
    struct pv_error *error = pv_error_errno(number, "cannot start '%s'", program);
    return pv_error_remedy(error,
                           "give a program that can be run, as in 'pitviper record -- python "
                           "app.py'; sudo has a PATH of its own");
}

struct pv_error *pv_launch_start(struct pv_launch *launch, char *const *arguments, bool capture,
                                 const struct pv_owner *invoker, const struct pv_signals *signals)
{
    if (capture) {
        launch->captured = tmpfile();
        if (!launch->captured || fcntl(fileno(launch->captured), F_SETFD, FD_CLOEXEC) != 0)
            return pv_error_errno(errno, "cannot make a file for --capture");
    }
    /* The child sends errno down this pipe, which a successful exec closes instead. */
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return start_failure(errno, arguments[0]);
    PV_AUTO_FD int reader = ends[0];
    PV_AUTO_FD int writer = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return start_failure(errno, arguments[0]);
    int number;
    if (pid == 0) {
        pv_signals_restore_for_exec(signals);
        if ((!capture || redirect(launch->captured)) && (!invoker || pv_invoker_become(invoker)))
            execvp(arguments[0], arguments);
        number = errno;
        _exit(write(writer, &number, sizeof(number)) < 0);
    }
    launch->pid = pid;
    pv_close_at(&writer);
    return read(reader, &number, sizeof(number)) > 0 ? start_failure(number, arguments[0]) : NULL;
}

static void show_captured(FILE *captured)
{
    char block[4096];
    rewind(captured);
    for (size_t size; (size = fread(block, 1, sizeof(block), captured));)
        fwrite(block, 1, size, stderr);
}

int pv_launch_collect(struct pv_launch *launch)
{
    int status = 0;
    while (waitpid(launch->pid, &status, 0) > 0 && WIFSTOPPED(status))
        ;
    launch->pid = 0;
    if (status && launch->captured)
        show_captured(launch->captured);
    return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

void pv_launch_end(struct pv_launch *launch, struct pv_signals *signals)
{
    if (!signals->is_from_terminal)
        kill(launch->pid, signals->stop_signal ?: SIGTERM);
    int64_t deadline = pv_clock_now() + GRACE;
    int status = 0;
    do {
        if (waitpid(launch->pid, &status, WNOHANG) != 0 && !WIFSTOPPED(status)) {
            launch->pid = 0;
            return;
        }
    } while (pv_signals_wait(signals, deadline, true) == PV_WAKE_CHILD);
    pv_launch_release(launch);
}

void pv_launch_release(struct pv_launch *launch)
{
    if (launch->captured)
        fclose(PV_TAKE(launch->captured));
    if (launch->pid > 0) {
        kill(launch->pid, SIGKILL);
        pv_launch_collect(launch);
    }
}
