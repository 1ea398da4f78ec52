/* Symbolic execution along one path through a function. Each register is tracked as an initial
 * register plus an offset, or as the word at such an address.
 *
 * Most writes to registers are ignored. That is sound for unwinding: a function that changes a
 * callee-saved register restores it by a load or a pop, and those are tracked. */
#pragma once

#include "native/code/instruction.h"
#include "native/unwind/rule.h"

/* The registers that a function must save before it uses them or calls: the callee-saved ones, and
 * the link register. */
#define PV_REGISTER_STATE_SAVED                                                                    \
    (PV_CALLEE_SAVED | (PV_CALL_PUSHES ? 0 : UINT64_C(1) << PV_REGISTER_LINK % 64))

/* Twice as many, since a path may go on through a tail call. */
#define PV_REGISTER_STATE_SLOTS (2 * __builtin_popcountll(PV_REGISTER_STATE_SAVED))

struct pv_stack_slot {
    struct pv_loc address, value;
};

struct pv_register_state {
    uint64_t pc;
    struct pv_loc registers[PV_REGISTER_COUNT];
    struct pv_stack_slot slots[PV_REGISTER_STATE_SLOTS]; /* where callee-saved registers were put */
    size_t slot_count;
    struct pv_loc highest_call;  /* the highest sp at any call, or unknown */
    uint64_t after_highest_call; /* the last, if there are several */
};

void pv_register_state_begin(struct pv_register_state *state, uint64_t pc);

/* Applies what the instruction does to the registers and the stack, once `pc` has moved past it. */
void pv_register_state_apply(struct pv_register_state *state,
                             const struct pv_instruction *instruction);
