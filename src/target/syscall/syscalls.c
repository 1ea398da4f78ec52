#include <sys/syscall.h>

#include "base/scope.h"
#include "target/syscall/syscalls.h"

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif

// clang-format off
#define CALL(name, restart, object, argument) \
    {SYS_##name, #name, PV_CALL_##restart, PV_CALL_ON_##object, argument}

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
