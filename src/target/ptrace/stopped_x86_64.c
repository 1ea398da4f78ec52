#include "target/ptrace/stopped.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>

#include "target/syscall/syscalls.h"

/* The kernel's own code for "run the call again, or fail with EINTR if a handler runs". */
enum {
    ERESTARTNOHAND = 514
};

struct pv_registers pv_stopped_registers_from(const struct user_regs_struct *saved)
{
    const struct user_regs_struct r = *saved;
    return (struct pv_registers){
        .values = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
                   r.r12, r.r13, r.r14, r.r15, r.rip},
        .known = (UINT64_C(1) << PV_REGISTER_COUNT) - 1,
    };
}

bool pv_stopped_read_registers(pid_t tid, struct pv_registers *registers,
                               pv_address *thread_pointer)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return false;
    *registers = pv_stopped_registers_from(&r);
    *thread_pointer = r.fs_base;
    return true;
}

bool pv_stopped_was_in_call(const struct pv_registers *registers,
                            const struct pv_syscall_state *call)
{
    return registers->values[PV_REGISTER_SP] == call->sp &&
           registers->values[PV_REGISTER_PC] == call->pc;
}

static bool is_repeatable(long number)
{
    const struct pv_syscall *call = pv_syscall_find(number);
    return call &&
           (call->restart == PV_SYSCALL_REPEATABLE || call->restart == PV_SYSCALL_RESUMES_ON_FILE);
}

void pv_stopped_restart_syscall(pid_t tid, struct pv_syscall_state *state)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return;
    *state = (struct pv_syscall_state){
        (int64_t)r.orig_rax, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, r.rsp, r.rip};
    if ((int64_t)r.rax == -EINTR && is_repeatable(state->number))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), (long)-ERESTARTNOHAND);
}
