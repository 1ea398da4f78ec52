/* A thread's general registers, indexed by DWARF number. Some may be unknown, as after a step of
 * unwinding. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "target/register_numbers.h"

struct pv_registers {
    uint64_t values[PV_REGISTER_COUNT];
    uint64_t known; /* one bit a register */
};

static inline bool pv_registers_has(const struct pv_registers *registers, unsigned number)
{
    return number < PV_REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void pv_registers_set(struct pv_registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}
