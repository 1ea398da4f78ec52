/* Reads the registers of a thread in a ptrace stop, and restarts a system call that the stop
 * interrupted. Each CPU has a file that implements this. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "target/address.h"
#include "target/registers.h"
#include "target/threads.h"

struct pv_registers pv_stopped_registers_from(const struct user_regs_struct *saved);

/* The thread pointer (fs_base or TPIDR_EL0) locates the thread's pthread_t. False if the thread has
 * gone. */
bool pv_stopped_read_registers(pid_t tid, struct pv_registers *registers,
                               pv_address *thread_pointer);

/* Whether registers from an earlier stop are still right for a thread that now sleeps in `call`, so
 * that it need not be stopped again. */
bool pv_stopped_was_in_call(const struct pv_registers *registers,
                            const struct pv_syscall_state *call);

/* If the stop made a system call fail with EINTR, makes the kernel restart that call instead,
 * unless a signal handler runs first. These registers are the only state of a target that pitviper
 * writes. It has to read all the registers anyway, so it also sets `state` to where the thread
 * stopped. */
void pv_stopped_restart_syscall(pid_t tid, struct pv_syscall_state *state);
