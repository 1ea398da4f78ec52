#include <elf.h>
#include <errno.h>

#include "target/core/core.h"
#include "target/ptrace/stopped_aarch64.h"

const uint16_t pv_core_machine = EM_AARCH64;

struct pv_syscall_state pv_core_saved_syscall(const struct user_regs_struct *saved)
{
    return (struct pv_syscall_state){.number = -1, .sp = saved->sp, .pc = saved->pc};
}

/* Stopping a thread for the dump interrupts the call in which it was blocked. */
void pv_core_find_syscall(const struct pv_core *core, struct pv_core_thread *thread)
{
    const uint64_t *values = thread->registers.values;
    struct pv_code_around code = {0};
    pv_core_read(core, values[PV_REGISTER_PC] - sizeof(code.before), &code, sizeof(code));
    if ((int64_t)values[PV_REGISTER_X0] != -EINTR)
        code.before = 0;
    thread->call = pv_stopped_syscall_from(&thread->registers, code);
}
