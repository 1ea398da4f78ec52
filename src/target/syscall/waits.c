#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "target/address.h"
#include "target/syscall/syscalls.h"

#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif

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
