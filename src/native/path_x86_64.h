/* One way through a function, with each register in terms of the registers where it began.
 *
 * Most writes to registers are not followed. That is sound for this purpose: a function that
 * changes a callee-saved register restores it by a load or a pop, and those are followed. */
#pragma once

#include "native/instruction_x86_64.h"
#include "native/rule.h"

/* Twice the callee-saved registers, since a path may go on through a tail call. */
#define PV_PATH_SLOT_LIMIT 12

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

static inline bool pv_place_equals(struct pv_place a, struct pv_place b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static inline struct pv_place pv_place_sum(unsigned base, int32_t offset)
{
    return (struct pv_place){.kind = PV_PLACE_SUM, .base = (uint8_t)base, .offset = offset};
}

static inline struct pv_place pv_place_at(unsigned base, int32_t offset)
{
    return (struct pv_place){.kind = PV_PLACE_AT, .base = (uint8_t)base, .offset = offset};
}
