/* Facts of the System V ABI for x86-64. */
#pragma once

#include <elf.h>

#include "target/registers.h"

#define PV_ELF_MACHINE EM_X86_64

/* One bit a register, as in `struct pv_registers`. */
#define PV_CALLEE_SAVED                                                                            \
    (1U << PV_REGISTER_RBX | 1U << PV_REGISTER_RBP | 1U << PV_REGISTER_R12 |                       \
     1U << PV_REGISTER_R13 | 1U << PV_REGISTER_R14 | 1U << PV_REGISTER_R15)

#define PV_PLT_STUB_SIZE 16
