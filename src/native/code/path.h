/* One way through a function, with each register in terms of the registers where it began.
 *
 * Most writes to registers are not followed. That is sound for this purpose: a function that
 * changes a callee-saved register restores it by a load or a pop, and those are followed. */
#pragma once

#include "native/code/instruction.h"
#include "native/unwind/rule.h"

/* The registers that a function keeps if it calls: the callee-saved ones, and the link register. */
#define PV_PATH_KEPT (PV_CALLEE_SAVED | (PV_CALL_PUSHES ? 0 : UINT64_C(1) << PV_REGISTER_LINK % 64))

/* Twice as many, since a path may go on through a tail call. */
#define PV_PATH_SLOT_LIMIT (2 * __builtin_popcountll(PV_PATH_KEPT))

struct pv_slot {
    struct pv_place address, value;
};

struct pv_code_path {
    uint64_t pc;
    struct pv_place registers[PV_REGISTER_COUNT];
    struct pv_slot slots[PV_PATH_SLOT_LIMIT]; /* where callee-saved registers were put */
    size_t slot_count;
    struct pv_place highest_call; /* the highest sp at any call, or unknown */
    uint64_t after_highest_call;  /* the last, if there are several */
};

void pv_path_begin(struct pv_code_path *path, uint64_t pc);

/* Applies what the instruction does to the registers and the stack, once `pc` has moved past it. */
void pv_path_apply(struct pv_code_path *path, const struct pv_instruction *instruction);
