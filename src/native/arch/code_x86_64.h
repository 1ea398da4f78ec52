/* The constants of the x86-64 System V calling convention that the unwinder needs. */
#pragma once

#include <elf.h>

#include "target/registers.h"

#define PV_ELF_MACHINE EM_X86_64

#define PV_NO_REGISTER 0xff

/* One bit a register, as in `struct pv_registers`. */
#define PV_CALLEE_SAVED                                                                            \
    (1U << PV_REGISTER_RBX | 1U << PV_REGISTER_RBP | 1U << PV_REGISTER_R12 |                       \
     1U << PV_REGISTER_R13 | 1U << PV_REGISTER_R14 | 1U << PV_REGISTER_R15)

enum {
    PV_INSTRUCTION_LIMIT = 15,
    PV_INSTRUCTION_ALIGNMENT = 1,
    PV_DIRECT_CALL_SIZE = 5,
    PV_CALL_PUSHES = 8,                /* the return address */
    PV_REGISTER_LINK = PV_NO_REGISTER, /* there is no link register */
};

/* A frame pointer is at a fixed distance from the top of its frame. */
#define PV_FRAME_POINTER_GIVES_SP true

/* x86-64 has no pointer authentication. */
static inline uint64_t pv_code_without_signature(uint64_t return_address)
{
    return return_address;
}
