#include "target/ptrace/stopped_aarch64.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "target/syscall/syscalls.h"

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#define SVC 0xd4000001

enum {
    SVC_SIZE = 4,
    EPOLL_MASK_ARGUMENT = 4,
};

static bool transfer(enum __ptrace_request request, pid_t tid, uintptr_t set, void *bytes,
                     size_t size)
{
    struct iovec place = {bytes, size};
    return ptrace(request, tid, set, &place) == 0 && place.iov_len == size;
}

#define GET_SET(tid, set, object) transfer(PTRACE_GETREGSET, tid, set, object, sizeof(*(object)))
#define PUT_SET(tid, set, object) transfer(PTRACE_SETREGSET, tid, set, object, sizeof(*(object)))

struct pv_registers pv_stopped_registers_from(const struct user_regs_struct *saved)
{
    struct pv_registers registers = {0};
    for (unsigned number = 0; number <= PV_REGISTER_LR; number++)
        pv_registers_set(&registers, number, saved->regs[number]);
    pv_registers_set(&registers, PV_REGISTER_SP, saved->sp);
    pv_registers_set(&registers, PV_REGISTER_PC, saved->pc);
    return registers;
}

bool pv_stopped_read_registers(pid_t tid, struct pv_registers *registers,
                               pv_address *thread_pointer)
{
    struct user_regs_struct r;
    if (!GET_SET(tid, NT_PRSTATUS, &r) || !GET_SET(tid, NT_ARM_TLS, thread_pointer))
        return false;
    *registers = pv_stopped_registers_from(&r);
    return true;
}

/* Where the call's wrapper has no frame, only the link register tells its callers apart. So the
 * arguments must be the same too. */
bool pv_stopped_was_in_call(const struct pv_registers *registers,
                            const struct pv_syscall_state *call)
{
    const uint64_t *values = registers->values;
    if (call->number < 0)
        return values[PV_REGISTER_SP] == call->sp && values[PV_REGISTER_PC] == call->pc;
    return values[PV_REGISTER_SP] == call->sp && values[PV_REGISTER_PC] + SVC_SIZE == call->pc &&
           memcmp(values, call->arguments, sizeof(call->arguments)) == 0;
}

struct pv_syscall_state pv_stopped_syscall_from(const struct pv_registers *registers,
                                                struct pv_code_around code)
{
    const uint64_t *values = registers->values;
    struct pv_syscall_state call = {
        .number = -1, .sp = values[PV_REGISTER_SP], .pc = values[PV_REGISTER_PC]};
    if ((code.before != SVC && code.at != SVC) || values[PV_REGISTER_X8] == SYS_rt_sigreturn)
        return call;
    call.number = (int32_t)values[PV_REGISTER_X8];
    memcpy(call.arguments, values, sizeof(call.arguments));
    if (code.at == SVC)
        call.pc += SVC_SIZE;
    else
        call.arguments[0] = PV_SYSCALL_ARGUMENT_LOST;
    return call;
}

static struct pv_code_around code_around(pid_t tid, pv_address pc)
{
    uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, pc - SVC_SIZE, NULL);
    return (struct pv_code_around){(uint32_t)word, (uint32_t)(word >> 32)};
}

static bool is_for_signal(const siginfo_t *stop)
{
    return stop->si_code >> 8 != PTRACE_EVENT_STOP;
}

/* The kernel still has the first argument, and from Linux 5.3 PTRACE_GET_SYSCALL_INFO reports it,
 * but only in a seccomp stop. It tells the kind of stop by the siginfo, which a tracer may change
 * and which only a signal handler would ever see. Setting the call's number so that /proc shows it
 * would not do: recent kernels then overwrite the argument. */
static void recover_first_argument(pid_t tid, const siginfo_t *stop, struct pv_syscall_state *call)
{
    siginfo_t for_seccomp = *stop;
    for_seccomp.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    struct __ptrace_syscall_info told = {0};
    if (ptrace(PTRACE_SETSIGINFO, tid, NULL, &for_seccomp) != 0)
        return;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(told), &told);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, stop);
    if (told.op == PTRACE_SYSCALL_INFO_SECCOMP)
        call->arguments[0] = told.seccomp.args[0];
}

/* Not a watched call, which would wait for another thread: until the restart, killing pitviper
 * leaves the call interrupted. */
static bool is_epoll(pid_t tid, uint64_t fd)
{
    char path[64], link[64] = "";
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)fd);
    return readlink(path, link, sizeof(link) - 1) > 0 &&
           strcmp(link, "anon_inode:[eventpoll]") == 0;
}

static bool will_run_handler(pid_t tid, const siginfo_t *stop)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/status", tid);
    PV_AUTO(pv_text) status = {0};
    uint64_t own, shared, blocked, caught;
    if (!pv_procfs_read(AT_FDCWD, path, PV_PROCFS_STATUS_LIMIT, &status) ||
        !pv_procfs_number(pv_procfs_cursor(&status), "SigPnd:", 16, &own) ||
        !pv_procfs_number(pv_procfs_cursor(&status), "ShdPnd:", 16, &shared) ||
        !pv_procfs_number(pv_procfs_cursor(&status), "SigBlk:", 16, &blocked) ||
        !pv_procfs_number(pv_procfs_cursor(&status), "SigCgt:", 16, &caught))
        return true;
    /* A signal for which the thread has stopped is no longer pending. */
    if (is_for_signal(stop))
        own |= UINT64_C(1) << (unsigned)(stop->si_signo - 1) % 64;
    return ((own | shared) & ~blocked & caught) != 0;
}

/* The kernel has already decided against a restart, so pitviper steps back onto the `svc` itself.
 *
 * A thread that is just back from a signal handler has the same registers, but not the same first
 * argument in the kernel. So only epoll's calls are run again, whose argument can be checked. One
 * that was given a mask of signals is left alone: its caller expects EINTR, and would miss a signal
 * whose handler ran just before the restart. */
static bool is_cut_short(const struct user_regs_struct *r, const struct pv_syscall_state *call)
{
    return (call->number == SYS_epoll_pwait || call->number == SYS_epoll_pwait2) &&
           (int64_t)r->regs[0] == -EINTR && !call->arguments[EPOLL_MASK_ARGUMENT];
}

void pv_stopped_restart_syscall(pid_t tid, struct pv_syscall_state *state)
{
    struct user_regs_struct r;
    if (!GET_SET(tid, NT_PRSTATUS, &r))
        return;
    struct pv_registers registers = pv_stopped_registers_from(&r);
    *state = pv_stopped_syscall_from(&registers, code_around(tid, r.pc));
    bool has_returned = state->arguments[0] == PV_SYSCALL_ARGUMENT_LOST && state->pc == r.pc;
    siginfo_t stop;
    if (!has_returned || ptrace(PTRACE_GETSIGINFO, tid, NULL, &stop) != 0)
        return;
    bool restarts = is_cut_short(&r, state) && !will_run_handler(tid, &stop);
    /* A futex's address tells the GIL from other locks. */
    if (restarts || (state->number == SYS_futex && !is_for_signal(&stop)))
        recover_first_argument(tid, &stop, state);
    if (restarts && is_epoll(tid, state->arguments[0])) {
        r.regs[0] = state->arguments[0];
        r.pc -= SVC_SIZE;
        PUT_SET(tid, NT_PRSTATUS, &r);
    }
}
