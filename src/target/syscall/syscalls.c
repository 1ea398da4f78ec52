#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "target/address.h"
#include "target/syscall/syscalls.h"

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif

// clang-format off
#define CALL(name, restart, object, argument) \
    {SYS_##name, #name, PV_SYSCALL_##restart, PV_SYSCALL_ON_##object, argument}

static const struct pv_syscall calls[] = {
    CALL(futex, RESUMES, NOTHING, 0),              CALL(futex_waitv, RESUMES, NOTHING, 0),
    CALL(nanosleep, RESUMES, NOTHING, 0),          CALL(clock_nanosleep, RESUMES, NOTHING, 0),
    CALL(pselect6, RESUMES, NOTHING, 0),           CALL(ppoll, RESUMES, POLL_LIST, 0),
    CALL(wait4, RESUMES, NOTHING, 0),              CALL(waitid, RESUMES, NOTHING, 0),
    CALL(rt_sigsuspend, RESUMES, NOTHING, 0),
    CALL(restart_syscall, RESUMES, NOTHING, 0),    CALL(flock, RESUMES, DESCRIPTOR, 0),
    CALL(fcntl, RESUMES, DESCRIPTOR, 0),           CALL(msgrcv, RESUMES, NOTHING, 0),
    CALL(mq_timedreceive, RESUMES, DESCRIPTOR, 0), CALL(mq_timedsend, RESUMES, DESCRIPTOR, 0),
    CALL(read, RESUMES_ON_FILE, DESCRIPTOR, 0),    CALL(readv, RESUMES_ON_FILE, DESCRIPTOR, 0),

    CALL(epoll_pwait, REPEATABLE, DESCRIPTOR, 0),
    CALL(epoll_pwait2, REPEATABLE, DESCRIPTOR, 0), CALL(rt_sigtimedwait, REPEATABLE, NOTHING, 0),
    CALL(semop, REPEATABLE, NOTHING, 0),           CALL(semtimedop, REPEATABLE, NOTHING, 0),
    CALL(io_getevents, REPEATABLE, NOTHING, 0),    CALL(io_uring_enter, REPEATABLE, DESCRIPTOR, 0),
    CALL(accept, REPEATABLE, DESCRIPTOR, 0),       CALL(accept4, REPEATABLE, DESCRIPTOR, 0),
    CALL(connect, REPEATABLE, DESCRIPTOR, 0),      CALL(recvfrom, REPEATABLE, DESCRIPTOR, 0),
    CALL(recvmsg, REPEATABLE, DESCRIPTOR, 0),      CALL(recvmmsg, REPEATABLE, DESCRIPTOR, 0),
    CALL(write, REPEATABLE, DESCRIPTOR, 0),        CALL(writev, REPEATABLE, DESCRIPTOR, 0),
    CALL(sendto, REPEATABLE, DESCRIPTOR, 0),       CALL(sendmsg, REPEATABLE, DESCRIPTOR, 0),
    CALL(sendmmsg, REPEATABLE, DESCRIPTOR, 0),     CALL(sendfile, REPEATABLE, DESCRIPTOR, 0),
    CALL(splice, REPEATABLE, DESCRIPTOR, 0),       CALL(preadv2, REPEATABLE, DESCRIPTOR, 0),
    CALL(pwritev2, REPEATABLE, DESCRIPTOR, 0),

    /* close() has closed its descriptor by the time it says EINTR. */
    CALL(close, DISTURBED, NOTHING, 0),            CALL(ioctl, DISTURBED, DESCRIPTOR, 0),
    CALL(pread64, DISTURBED, DESCRIPTOR, 0),       CALL(pwrite64, DISTURBED, DESCRIPTOR, 0),
    CALL(preadv, DISTURBED, DESCRIPTOR, 0),        CALL(pwritev, DISTURBED, DESCRIPTOR, 0),
    CALL(fsync, DISTURBED, DESCRIPTOR, 0),         CALL(fdatasync, DISTURBED, DESCRIPTOR, 0),
    CALL(getdents64, DISTURBED, DESCRIPTOR, 0),    CALL(fstat, DISTURBED, DESCRIPTOR, 0),
    CALL(newfstatat, DISTURBED, PATH, 1),          CALL(statx, DISTURBED, PATH, 1),
    CALL(msgsnd, DISTURBED, NOTHING, 0),           CALL(getrandom, DISTURBED, NOTHING, 0),
    CALL(openat, DISTURBED, PATH, 1),              CALL(clone, DISTURBED, NOTHING, 0),
    CALL(clone3, DISTURBED, NOTHING, 0),           CALL(sync, DISTURBED, NOTHING, 0),
    CALL(mmap, DISTURBED, NOTHING, 0),             CALL(munmap, DISTURBED, NOTHING, 0),

#ifdef SYS_open /* newer CPUs have only the successors of these */
    CALL(select, RESUMES, NOTHING, 0),             CALL(poll, RESUMES, POLL_LIST, 0),
    CALL(pause, RESUMES, NOTHING, 0),              CALL(epoll_wait, REPEATABLE, DESCRIPTOR, 0),
    CALL(open, DISTURBED, PATH, 0),                CALL(stat, DISTURBED, PATH, 0),
    CALL(lstat, DISTURBED, PATH, 0),               CALL(vfork, DISTURBED, NOTHING, 0),
#endif
};
// clang-format on

const struct pv_syscall *pv_syscall_find(int64_t number)
{
    for (size_t i = 0; i < PV_COUNT(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}

static enum pv_syscall_wait wait_of_futex(uint64_t operation)
{
    int command = (int)operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ? PV_WAIT_FUTEX : PV_WAIT_LOCK;
}

/* A timed wait that was stopped goes on under this number, with the arguments that it had: those of
 * futex(address, operation), poll(list, count), nanosleep(time, rest) or clock_nanosleep(clock). */
static enum pv_syscall_wait wait_of_restart(const uint64_t *arguments)
{
    if (arguments[0] < PV_PAGE_SIZE || arguments[1] == 0 || arguments[1] > UINT32_MAX)
        return PV_WAIT_TIME;
    bool is_futex = arguments[1] == FUTEX_WAIT_PRIVATE ||
                    ((uint32_t)arguments[5] == FUTEX_BITSET_MATCH_ANY &&
                     ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET);
    return is_futex ? PV_WAIT_FUTEX : PV_WAIT_OTHER;
}

/* Newer CPUs have only the successors of these calls. */
static int64_t successor_of(int64_t number)
{
#ifdef SYS_open
    switch (number) {
    case SYS_pause:
        return SYS_rt_sigsuspend;
    case SYS_select:
        return SYS_pselect6;
    case SYS_poll:
        return SYS_ppoll;
    }
#endif
    return number;
}

enum pv_syscall_wait pv_syscall_wait(int64_t number, const uint64_t *arguments)
{
    switch (successor_of(number)) {
    case SYS_futex:
        return wait_of_futex(arguments[1]);
    case SYS_futex_waitv:
    case SYS_flock:
    case SYS_semop:
    case SYS_semtimedop:
        return PV_WAIT_LOCK;
    case SYS_fcntl:
        return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW ? PV_WAIT_LOCK
                                                                                  : PV_WAIT_OTHER;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return PV_WAIT_TIME;
    /* Without descriptors these only wait. Before Python 3.11, time.sleep() is such a call. */
    case SYS_pselect6:
        return (int)arguments[0] == 0 ? PV_WAIT_TIME : PV_WAIT_OTHER;
    case SYS_ppoll:
        return (uint32_t)arguments[1] == 0 ? PV_WAIT_TIME : PV_WAIT_OTHER;
    case SYS_restart_syscall:
        return wait_of_restart(arguments);
    default:
        return PV_WAIT_OTHER;
    }
}
