/* The constants of aarch64's calling convention (AAPCS64) that the unwinder needs. */
#pragma once

#include <elf.h>

#include "target/registers.h"

#define PV_ELF_MACHINE EM_AARCH64

#define PV_NO_REGISTER 0xff

/* One bit a register, as in `struct pv_registers`: x19 to x29. */
#define PV_CALLEE_SAVED ((UINT64_C(1) << PV_REGISTER_LR) - (UINT64_C(1) << PV_REGISTER_X19))

enum {
    PV_INSTRUCTION_LIMIT = 4,
    PV_INSTRUCTION_ALIGNMENT = 4,
    PV_DIRECT_CALL_SIZE = 4,
    PV_CALL_PUSHES = 0,
    PV_REGISTER_LINK = PV_REGISTER_LR, /* in which a call leaves the return address */
};

/* A frame pointer may point anywhere in its frame. */
#define PV_FRAME_POINTER_GIVES_SP false

/* Pointer authentication signs a return address in the bits above the size of an address. That size
 * is the kernel's choice, which `xpaclri` knows; a CPU without the feature takes it for a `nop`.
 * The mask is for a core of another machine: Linux maps no code above it. */
static inline uint64_t pv_code_without_signature(uint64_t return_address)
{
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(link));
    return link & ((UINT64_C(1) << 48) - 1);
}
