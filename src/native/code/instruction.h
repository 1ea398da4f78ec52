/* Decodes an instruction as far as unwinding needs: its length, where control goes, and
 * what it does to pointers into the stack. Each CPU has a file that implements this. */
#pragma once

#include "base/cursor.h"
#include "native/code/code.h"

enum pv_effect {
    PV_EFFECT_NONE,
    PV_EFFECT_PADDING,
    PV_EFFECT_PUSH,       /* of `reg`, which may be none */
    PV_EFFECT_POP,        /* likewise */
    PV_EFFECT_MOVE,       /* reg = base + offset */
    PV_EFFECT_LOAD,       /* reg = the word at base + offset */
    PV_EFFECT_STORE,      /* the word at base + offset = reg */
    PV_EFFECT_LOAD_PAIR,  /* the same for `reg` and `second`, of which either may be none, */
    PV_EFFECT_STORE_PAIR, /* and then base += step */
    PV_EFFECT_CLOBBER,    /* reg gets another value; told at least for what might be done to sp */
    PV_EFFECT_LEAVE,
    PV_EFFECT_CALL,
    PV_EFFECT_RETURN,
    PV_EFFECT_JUMP,          /* to `offset` from the instruction's end */
    PV_EFFECT_BRANCH,        /* the same, or onward */
    PV_EFFECT_GOT_JUMP,      /* through a pointer, as the PLT does: a tail call */
    PV_EFFECT_COMPUTED_JUMP, /* a switch, or a tail call */
    PV_EFFECT_TRAP,
};

struct pv_instruction {
    size_t length;
    enum pv_effect effect;
    uint8_t reg, base; /* as DWARF numbers them */
    int32_t offset;
    uint8_t second;
    int32_t step;
};

/* False if the bytes are not a whole instruction. */
bool pv_instruction_decode(struct pv_cursor bytes, struct pv_instruction *instruction);

/* What OpenBLAS runs in place of sched_yield() on some CPUs. */
#define PV_SPIN_NOP_RUN 8

enum pv_spin_kind {
    PV_SPIN_NONE,
    PV_SPIN_PAUSE, /* it lets the CPU rest */
    PV_SPIN_CLOCK, /* it reads the clock */
    PV_SPIN_NOP,   /* the shortest one */
    /* No waiting loop has one, and so a search ends at once in the long kernels of numerical code.
     */
    PV_SPIN_VECTOR,
};

/* Of the instruction at the cursor. */
enum pv_spin_kind pv_instruction_spin_kind(struct pv_cursor bytes);
