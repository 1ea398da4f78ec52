/* An x86-64 length decoder: splits an instruction, SSE, AVX and AVX-512 included, into its
 * prefixes, opcode, ModRM, displacement and immediate.
 *
 * It is hand-written because Debian 12 ships Zydis 4.0.0 only as a shared library, which the static
 * binary cannot link. Built from source, Zydis would be small enough: its minimal mode adds 139 KB
 * to the 4.5 MB binary, and under 100 KB of resident memory. But it takes 73 to 81 ns an
 * instruction where pv_instruction_decode() takes 28 to 36 (AMD EPYC, over the code of glibc,
 * CPython and OpenBLAS), and the sampling thread may decode 50,000 for one new address. The two
 * agree on the length of all 8.8 million instructions in those files. */
#pragma once

#include "base/cursor.h"

enum pv_opcode_map {
    PV_MAP_PLAIN,
    PV_MAP_0F,
    PV_MAP_0F38,
    PV_MAP_0F3A,
};

/* Registers are numbered as the CPU numbers them. */
struct pv_encoding {
    uint8_t map, opcode;
    uint8_t rex;
    bool is_vector;   /* it has a VEX or EVEX prefix */
    bool is_narrow;   /* it has the operand-size prefix */
    bool has_segment; /* fs or gs */

    uint8_t reg;      /* the middle field of ModRM: a register, or more of the opcode */
    uint8_t operand;  /* the other register, or the base of the address */
    bool is_memory;   /* `operand` is a base */
    bool is_plain;    /* the address is just base + displacement */
    bool is_relative; /* the address is rip + displacement */
    int32_t displacement;
    int32_t immediate;
};

#define PV_REX_W 8
#define PV_REX_R 4
#define PV_REX_X 2
#define PV_REX_B 1

/* Moves past the instruction. False if it is invalid or cut short. */
bool pv_encoding_read(struct pv_cursor *bytes, struct pv_encoding *encoding);
