/* Decodes an instruction as far as unwinding needs: its length, where control goes next, and what
 * it does to registers that may point into the stack.
 *
 * Each CPU has a file that implements this. arch/encoding_CPU.h says why no library does it. */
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
    PV_EFFECT_CLOBBER,    /* reg becomes unknown; reliably reported only for sp */
    PV_EFFECT_LEAVE,
    PV_EFFECT_CALL,
    PV_EFFECT_RETURN,
    PV_EFFECT_JUMP,          /* to `offset` from the instruction's end */
    PV_EFFECT_BRANCH,        /* the same, or onward */
    PV_EFFECT_GOT_JUMP,      /* through a GOT slot, as in the PLT: a tail call */
    PV_EFFECT_COMPUTED_JUMP, /* a switch, or a tail call; on x86-64, perhaps to `reg` */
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

/* So many NOPs in a loop count as a pause. OpenBLAS runs them in place of sched_yield() on some
 * CPUs. */
#define PV_SPIN_NOP_RUN 8

/* What an instruction says about whether its loop is a spin-wait: see native/code/spin.h. */
enum pv_spin_kind {
    PV_SPIN_NONE,
    PV_SPIN_PAUSE, /* pause, yield, wfe or isb */
    PV_SPIN_CLOCK, /* rdtsc, or a read of cntvct_el0 */
    PV_SPIN_NOP,   /* the shortest NOP */
    /* No spin-wait has vector instructions, so one ends the search at once in numerical kernels. */
    PV_SPIN_VECTOR,
};

/* Classifies the instruction at the cursor. */
enum pv_spin_kind pv_instruction_spin_kind(struct pv_cursor bytes);
