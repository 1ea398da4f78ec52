#include "agent/unprivileged.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"

#define LOOKING_GAP (2 * PV_MILLISECOND)

struct failure {
    bool is_of_user;
    int number;
};

/* From here to the exec, the child of a threaded process may only make system calls. */

static int moved_aside(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, PV_UNPRIVILEGED_DESCRIPTORS);
}

static bool place_descriptors(const struct pv_unprivileged *plan)
{
    int copies[PV_UNPRIVILEGED_DESCRIPTORS];
    for (int i = 0; i < PV_UNPRIVILEGED_DESCRIPTORS; i++)
        copies[i] = moved_aside(plan->descriptors[i]);
    for (int i = 0; i < PV_UNPRIVILEGED_DESCRIPTORS; i++)
        if (dup2(copies[i], i) < 0)
            return false;
    return true;
}

static bool leave_root(uid_t user)
{
    return geteuid() != 0 ||
           (syscall(SYS_setgroups, 0, NULL) == 0 && syscall(SYS_setresgid, user, user, user) == 0 &&
            syscall(SYS_setresuid, user, user, user) == 0);
}

/* Ambient capabilities, by which a service of another user gets its own, go with the rest. */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

static _Noreturn void become(const struct pv_unprivileged *plan, int report)
{
    struct failure failure = {0};
    int program = moved_aside(plan->program);
    report = moved_aside(report);
    if (fchdir(plan->directory) == 0 && place_descriptors(plan)) {
        failure.is_of_user = !leave_root(plan->user) && !plan->may_stay_root;
        if (!failure.is_of_user && drop_capabilities())
            fexecve(program, plan->arguments, plan->environment);
    }
    failure.number = errno;
    _exit(write(report, &failure, sizeof(failure)) < 0 ? 2 : 1);
}

struct pv_error *pv_unprivileged_spawn(const struct pv_unprivileged *plan, const char *name,
                                       pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pv_error_errno(errno, "cannot start %s", name);
    PV_AUTO_FD int ours = ends[0], its = ends[1];
    pid_t child = fork();
    if (child == 0)
        become(plan, its);
    if (child < 0)
        return pv_error_errno(errno, "cannot start %s", name);
    pv_close_at(&its);
    struct failure failure;
    if (read(ours, &failure, sizeof(failure)) != sizeof(failure)) {
        *pid = child;
        return NULL;
    }
    waitpid(child, NULL, 0);
    if (!failure.is_of_user)
        return pv_error_errno(failure.number, "cannot start %s", name);
    return pv_error_remedy(
        pv_error_errno(failure.number, "cannot start %s as user %u", name, plan->user),
        "as root, the agent needs CAP_SETUID and CAP_SETGID for this, and a --push-user that "
        "exists in its user namespace");
}

bool pv_unprivileged_has_ended(pid_t *pid)
{
    if (*pid && waitpid(*pid, NULL, WNOHANG) != 0)
        *pid = 0;
    return *pid == 0;
}

void pv_unprivileged_rest(void)
{
    nanosleep(&(struct timespec){.tv_nsec = LOOKING_GAP}, NULL);
}

void pv_unprivileged_end(pid_t *pid, int64_t patience)
{
    for (int64_t deadline = pv_clock_now() + patience; !pv_unprivileged_has_ended(pid);
         pv_unprivileged_rest()) {
        /* Without CAP_KILL this fails, and it is left to itself. */
        if (pv_clock_now() >= deadline && kill(*pid, SIGKILL) != 0)
            *pid = 0;
    }
}
