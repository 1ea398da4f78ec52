/* Splits an x86-64 instruction into its fields, SSE, AVX and AVX-512 included. */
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
