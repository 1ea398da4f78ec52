#include "target/stopped.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "base/scope.h"
#include "target/registers.h"

/* The kernel's own code for "run the call again, or fail with EINTR if a handler runs". */
enum {
    ERESTARTNOHAND = 514
};

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* The calls that a stop interrupts (signal(7)) and that have done nothing when they say EINTR.
 * close() is the kind that must not be here: it has closed the descriptor by then. */
static const long repeatable_calls[] = {
    SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
    SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
    SYS_connect,    SYS_read,         SYS_readv,          SYS_recvfrom,        SYS_recvmsg,
    SYS_recvmmsg,   SYS_write,        SYS_writev,         SYS_sendto,          SYS_sendmsg,
    SYS_sendmmsg,   SYS_sendfile,     SYS_splice,         SYS_preadv2,         SYS_pwritev2,
};

static bool is_repeatable(long call)
{
    for (size_t i = 0; i < PV_COUNT(repeatable_calls); i++)
        if (repeatable_calls[i] == call)
            return true;
    return false;
}

void pv_stopped_restart_call(pid_t tid)
{
    const size_t result = offsetof(struct user_regs_struct, rax);
    const size_t call = offsetof(struct user_regs_struct, orig_rax);
    if (ptrace(PTRACE_PEEKUSER, tid, result, NULL) == -EINTR &&
        is_repeatable(ptrace(PTRACE_PEEKUSER, tid, call, NULL)))
        ptrace(PTRACE_POKEUSER, tid, result, (long)-ERESTARTNOHAND);
}
