/* Extracts fields from A64 instructions, and matches the few whole instructions that pitviper looks
 * for.
 *
 * No disassembler library is used: every instruction is four bytes, and only a few dozen bit
 * patterns matter. Debian 12's Capstone would add 6.7 MB to the 4.5 MB static binary (measured on
 * x86-64). */
#pragma once

#include "native/code/code.h"

#define PV_A64_SIZE UINT64_C(4)

#define PV_A64_NOP 0xd503201f
#define PV_A64_SVC 0xd4000001
/* mov x8, #number. Compilers also write it for w8, which differs in the top bit. */
#define PV_A64_SYSCALL_NUMBER(number) (0xd2800008 | (number) << 5)
#define PV_A64_WIDE 0x80000000

static inline uint32_t pv_a64_field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

static inline int32_t pv_a64_signed(uint32_t word, unsigned lowest, unsigned width)
{
    int32_t sign = 1 << (width - 1);
    return ((int32_t)pv_a64_field(word, lowest, width) ^ sign) - sign;
}

/* The register that is written or transferred, and the one that is the base or the first source. */
static inline unsigned pv_a64_rd(uint32_t word)
{
    return pv_a64_field(word, 0, 5);
}

static inline unsigned pv_a64_rn(uint32_t word)
{
    return pv_a64_field(word, 5, 5);
}

static inline bool pv_a64_is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

static inline uint64_t pv_a64_adrp_result(uint32_t word, uint64_t address)
{
    int64_t pages = (int64_t)pv_a64_signed(word, 5, 19) * 4 + pv_a64_field(word, 29, 2);
    return (address & ~UINT64_C(0xfff)) + ((uint64_t)pages << 12);
}

/* ldr wN or xN, [base, #offset] */
static inline bool pv_a64_is_plain_load(uint32_t word)
{
    return (word & 0xbfc00000) == 0xb9400000;
}

static inline uint32_t pv_a64_plain_offset(uint32_t word)
{
    return pv_a64_field(word, 10, 12) << pv_a64_field(word, 30, 2);
}

/* Gives 0, which is no instruction, where there is no code. */
static inline uint32_t pv_a64_at(struct pv_machine_code *code, uint64_t address)
{
    uint32_t word;
    return PV_CURSOR_GET_AT(pv_code_at(code, address, sizeof(word)), 0, &word) ? word : 0;
}

/* Whether the instruction at `address` and the next make that system call. */
static inline bool pv_a64_makes_syscall(struct pv_machine_code *code, uint64_t address,
                                        unsigned number)
{
    return (pv_a64_at(code, address) | PV_A64_WIDE) == PV_A64_SYSCALL_NUMBER(number) &&
           pv_a64_at(code, address + PV_A64_SIZE) == PV_A64_SVC;
}
