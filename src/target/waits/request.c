#include "target/waits/request.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "target/syscall/syscalls.h"

/* Older headers lack these. */
enum {
    LOCK_PI2 = 13,
    ID_IS_PIDFD = 3,
};

static struct pv_request of_futex(const struct pv_syscall_state *call)
{
    const uint64_t *arguments = call->arguments;
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    bool inherits_priority =
        call->number == SYS_futex && (command == FUTEX_LOCK_PI || command == LOCK_PI2);
    if (!inherits_priority && pv_syscall_wait(call->number, arguments) != PV_WAIT_FUTEX)
        return (struct pv_request){.kind = PV_REQUEST_OTHER};
    return (struct pv_request){
        PV_REQUEST_FUTEX,
        .address = arguments[0] == PV_SYSCALL_ARGUMENT_LOST ? 0 : arguments[0],
        .expected = (uint32_t)arguments[2],
        .has_timeout = arguments[3] != 0,
    };
}

static struct pv_request of_fcntl(const uint64_t *arguments)
{
    int command = (int)arguments[1];
    if (command != F_SETLKW && command != F_OFD_SETLKW)
        return (struct pv_request){.kind = PV_REQUEST_OTHER};
    return (struct pv_request){command == F_SETLKW ? PV_REQUEST_POSIX_LOCK : PV_REQUEST_OFD_LOCK,
                               (int32_t)arguments[0], .address = arguments[2]};
}

static struct pv_request of_waitid(const uint64_t *arguments)
{
    int type = (int)arguments[0];
    return (struct pv_request){type == ID_IS_PIDFD ? PV_REQUEST_PIDFD : PV_REQUEST_CHILD,
                               .id = type == P_PID || type == ID_IS_PIDFD ? (int32_t)arguments[1]
                                                                          : 0};
}

struct pv_request pv_request_of(const struct pv_syscall_state *call)
{
    const uint64_t *arguments = call->arguments;
    int32_t first = (int32_t)arguments[0];
    switch (call->number) {
    case SYS_futex:
    case SYS_restart_syscall:
        return of_futex(call);
    case SYS_flock:
        return (struct pv_request){PV_REQUEST_FLOCK, first, .is_exclusive = arguments[1] & LOCK_EX};
    case SYS_fcntl:
        return of_fcntl(arguments);
    case SYS_wait4:
        return (struct pv_request){PV_REQUEST_CHILD, .id = PV_MAX(first, 0)};
    case SYS_waitid:
        return of_waitid(arguments);
    case SYS_read:
    case SYS_readv:
        return (struct pv_request){PV_REQUEST_READ, .id = first};
    case SYS_write:
    case SYS_writev:
        return (struct pv_request){PV_REQUEST_WRITE, .id = first};
#ifdef SYS_poll
    case SYS_poll:
        return (struct pv_request){PV_REQUEST_POLL, (int32_t)arguments[1], arguments[0],
                                   .has_timeout = (int)arguments[2] >= 0};
#endif
    case SYS_ppoll:
        return (struct pv_request){PV_REQUEST_POLL, (int32_t)arguments[1], arguments[0],
                                   .has_timeout = arguments[2] != 0};
    default:
        return (struct pv_request){.kind = PV_REQUEST_OTHER};
    }
}
