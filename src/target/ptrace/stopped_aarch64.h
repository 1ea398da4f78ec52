/* Tells from the code around pc whether a thread was stopped in a system call.
 *
 * Before the kernel lets a tracer or a core dump see the registers, it forgets the call's number.
 * If the call is to run again, it also moves pc back onto the `svc` and restores x0. Otherwise x0
 * holds the result, and the first argument is not shown. */
#pragma once

#include "target/ptrace/stopped.h"

/* The instructions before and at pc, or zeros. */
struct pv_code_around {
    uint32_t before, at;
};

/* Its pc is past the `svc`, as /proc shows that of a sleeper. */
struct pv_syscall_state pv_stopped_syscall_from(const struct pv_registers *registers,
                                                struct pv_code_around code);
