/* An unwind rule: how to compute a caller's registers from a frame's, like one row of a DWARF CFI
 * table. It has the CFA (the caller's sp) and a location for each saved register, and comes from
 * CFI, Go's table or machine code. */
#pragma once

#include <stddef.h>

#include "native/unwind/stack_reader.h"

enum pv_loc_kind {
    PV_LOC_UNKNOWN,
    PV_LOC_OFFSET,           /* base + offset */
    PV_LOC_DEREF,            /* the word at base + offset */
    PV_LOC_EXPRESSION,       /* the result of `length` operations from index `offset` */
    PV_LOC_DEREF_EXPRESSION, /* the word at that result */
};

/* As a `base`, it stands for the CFA rather than a register. */
#define PV_BASE_CFA PV_REGISTER_COUNT

/* A location: where a value is, in terms of the frame's own registers. */
struct pv_loc {
    uint8_t kind;
    uint8_t base;
    uint8_t length;
    uint8_t target; /* the caller's register that it gives */
    int32_t offset;
};

static inline bool pv_loc_equals(struct pv_loc a, struct pv_loc b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static inline struct pv_loc pv_loc_offset(unsigned base, int32_t offset)
{
    return (struct pv_loc){.kind = PV_LOC_OFFSET, .base = (uint8_t)base, .offset = offset};
}

static inline struct pv_loc pv_loc_deref(unsigned base, int32_t offset)
{
    return (struct pv_loc){.kind = PV_LOC_DEREF, .base = (uint8_t)base, .offset = offset};
}

/* One operation of a DWARF expression. The operand of a branch is the index of its target. */
struct pv_dwarf_op {
    uint32_t code;
    uint32_t base;
    uint64_t operand;
};

/* The longest in glibc and OpenSSL have about ten, for each of a few registers. */
#define PV_RULE_OPERATION_LIMIT 64

/* It has no padding, so equal rules have equal bytes. Unlisted callee-saved registers keep their
 * values, and the caller's sp is the CFA. */
struct pv_rule {
    bool is_root;
    bool is_signal_return;
    uint16_t loc_count;
    uint32_t operation_count;
    struct pv_loc cfa;
    struct pv_loc locs[PV_REGISTER_COUNT];
    struct pv_dwarf_op operations[PV_RULE_OPERATION_LIMIT];
};

/* Each register may be added once. */
static inline void pv_rule_add(struct pv_rule *rule, unsigned target, struct pv_loc loc)
{
    loc.target = (uint8_t)target;
    rule->locs[rule->loc_count++] = loc;
}

enum pv_step_result {
    PV_STEP_DONE,
    PV_STEP_UNREADABLE,
    PV_STEP_NEEDS_REGISTER,
    PV_STEP_INVALID,
};

/* On PV_STEP_DONE, `caller` has at least sp and pc. PV_STEP_UNREADABLE means that a word lay
 * outside the stack's copy. */
enum pv_step_result pv_rule_apply(const struct pv_rule *rule, const struct pv_registers *registers,
                                  struct pv_stack_reader *stack, struct pv_registers *caller);
