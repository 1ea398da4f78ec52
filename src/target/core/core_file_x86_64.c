#include <elf.h>
#include <errno.h>
#include <sys/procfs.h>

#include "target/core/core_file.h"
#include "target/ptrace/stopped.h"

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

bool pv_core_parse_thread(struct pv_cursor note, struct pv_core_thread *thread, int *signal)
{
    struct elf_prstatus status;
    struct user_regs_struct r;
    if (!PV_CURSOR_GET(&note, &status) || status.pr_pid <= 0)
        return false;
    memcpy(&r, status.pr_reg, sizeof(r));
    *signal = status.pr_cursig;
    *thread = (struct pv_core_thread){
        .tid = status.pr_pid,
        .registers = pv_stopped_registers_from(&r),
        .call = {.number = was_blocked(&r) ? (int64_t)r.orig_rax : -1,
                 .arguments = {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9},
                 .sp = r.rsp,
                 .pc = r.rip},
    };
    return true;
}

void pv_core_find_syscall(const struct pv_core *core, struct pv_core_thread *thread)
{
    /* The note has said it all. */
    (void)core;
    (void)thread;
}
