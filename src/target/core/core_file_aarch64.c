#include <elf.h>
#include <errno.h>
#include <sys/procfs.h>

#include "target/core/core.h"
#include "target/ptrace/stopped_aarch64.h"

const uint16_t pv_core_machine = EM_AARCH64;

bool pv_core_parse_thread(struct pv_cursor note, struct pv_core_thread *thread, int *signal)
{
    struct elf_prstatus status;
    struct user_regs_struct r;
    if (!PV_CURSOR_GET(&note, &status) || status.pr_pid <= 0)
        return false;
    memcpy(&r, status.pr_reg, sizeof(r));
    *signal = status.pr_cursig;
    *thread =
        (struct pv_core_thread){.tid = status.pr_pid, .registers = pv_stopped_registers_from(&r)};
    return true;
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
