#include <elf.h>
#include <errno.h>

#include "target/core/core_file.h"

/* The kernel's own codes for a call that is to be run again. */
enum {
    ERESTARTSYS = 512,
    ERESTART_RESTARTBLOCK = 516,
};

const uint16_t pv_core_machine = EM_X86_64;

/* Stopping a thread for the dump interrupts the call in which it was blocked. */
static bool was_blocked(const struct user_regs_struct *r)
{
    uint64_t error = -r->rax;
    return (int64_t)r->orig_rax >= 0 &&
           (error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK));
}

struct pv_syscall_state pv_core_saved_syscall(const struct user_regs_struct *saved)
{
    return (struct pv_syscall_state){
        .number = was_blocked(saved) ? (int64_t)saved->orig_rax : -1,
        .arguments = {saved->rdi, saved->rsi, saved->rdx, saved->r10, saved->r8, saved->r9},
        .sp = saved->rsp,
        .pc = saved->rip,
    };
}

void pv_core_find_syscall(const struct pv_core *core, struct pv_core_thread *thread)
{
    /* orig_rax has already given it. */
    (void)core;
    (void)thread;
}
