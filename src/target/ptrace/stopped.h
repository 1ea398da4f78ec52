/* The registers of a thread that is in a ptrace stop. Each CPU has a file that implements this. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "target/address.h"
#include "target/registers.h"
#include "target/threads.h"

struct pv_registers pv_stopped_registers_from(const struct user_regs_struct *saved);

/* `descriptor` is the thread pointer, which lies at libc's block for the thread. */
bool pv_stopped_read_registers(pid_t tid, struct pv_registers *registers,
                               pv_address *thread_pointer);

/* Whether registers that were read at an earlier stop hold for a thread that now sleeps in `call`.
 */
bool pv_stopped_was_in_call(const struct pv_registers *registers,
                            const struct pv_syscall_state *call);

/* If the stop made a system call fail with EINTR, has the kernel run that call again instead,
 * unless a signal handler runs first. The registers for that are all that pitviper ever writes.
 * Also tells where the thread stopped, by which its time is classed. That takes all registers. */
void pv_stopped_restart_syscall(pid_t tid, struct pv_syscall_state *state);
