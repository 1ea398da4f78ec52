#include "doctor/dummy.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Capabilities from setcap make pitviper undumpable. A launched program sheds both at its exec. */
static void become_ordinary(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) == 0)
        prctl(PR_SET_DUMPABLE, 1);
}

static _Noreturn void spin_on(int line)
{
    char byte = 0;
    become_ordinary();
    if (write(line, &byte, 1) == 1)
        while (recv(line, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN)
            continue;
    _exit(0);
}

struct pv_error *pv_dummy_start(struct pv_dummy *dummy)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pv_error_errno(errno, "cannot start a child");
    PV_AUTO_FD int ours = ends[0];
    PV_AUTO_FD int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return pv_error_errno(errno, "cannot start a child");
    if (pid == 0) {
        close(ours);
        spin_on(theirs);
    }
    pv_close_at(&theirs);
    *dummy = (struct pv_dummy){pid, pv_take_fd(&ours)};
    char byte;
    return read(dummy->line, &byte, 1) == 1 ? NULL : pv_error_new(PV_GONE, "a child ended at once");
}

void pv_dummy_release(struct pv_dummy *dummy)
{
    if (!dummy->pid)
        return;
    /* It may still be held by a pause that came late. */
    kill(dummy->pid, SIGKILL);
    for (int status; waitpid(dummy->pid, &status, 0) > 0 && WIFSTOPPED(status);)
        continue;
    close(dummy->line);
    dummy->pid = 0;
}
