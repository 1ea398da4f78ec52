#include "native/unwind/rule.h"

#include "native/code/code.h"
#include "native/dwarf/expression.h"

static inline enum pv_step_result evaluate(const struct pv_rule *rule, struct pv_loc loc,
                                           const struct pv_frame_state *frame, uint64_t *value)
{
    if (loc.kind == PV_LOC_UNKNOWN)
        return PV_STEP_INVALID;
    if (loc.kind >= PV_LOC_EXPRESSION)
        return pv_expression_evaluate(rule->operations + loc.offset, loc.length, frame, value);
    if (loc.base == PV_BASE_CFA)
        *value = frame->cfa;
    else if (pv_registers_has(frame->registers, loc.base))
        *value = frame->registers->values[loc.base];
    else
        return PV_STEP_NEEDS_REGISTER;
    *value += (uint64_t)(int64_t)loc.offset;
    return PV_STEP_DONE;
}

static inline enum pv_step_result fetch(const struct pv_rule *rule, struct pv_loc loc,
                                        const struct pv_frame_state *frame, uint64_t *value)
{
    enum pv_step_result step = evaluate(rule, loc, frame, value);
    if (step != PV_STEP_DONE || (loc.kind != PV_LOC_DEREF && loc.kind != PV_LOC_DEREF_EXPRESSION))
        return step;
    return pv_stack_reader_word(frame->stack, *value, value) ? PV_STEP_DONE : PV_STEP_UNREADABLE;
}

/* In an epilogue, CFI still places a register in the slot from which it has been popped. */
static bool was_popped(struct pv_loc loc, const struct pv_frame_state *frame)
{
    return loc.kind == PV_LOC_DEREF && loc.base == PV_BASE_CFA &&
           frame->cfa + (uint64_t)(int64_t)loc.offset < frame->registers->values[PV_REGISTER_SP];
}

enum pv_step_result pv_rule_apply(const struct pv_rule *rule, const struct pv_registers *registers,
                                  struct pv_stack_reader *stack, struct pv_registers *caller)
{
    struct pv_frame_state frame = {.registers = registers, .stack = stack};
    uint64_t value;
    enum pv_step_result step = fetch(rule, rule->cfa, &frame, &value);
    if (step != PV_STEP_DONE)
        return step;
    frame.cfa = value;
    *caller = *registers;
    caller->known &= PV_CALLEE_SAVED;
    pv_registers_set(caller, PV_REGISTER_SP, frame.cfa);
    for (size_t i = 0; i < rule->loc_count; i++) {
        struct pv_loc loc = rule->locs[i];
        step = fetch(rule, loc, &frame, &value);
        if (step == PV_STEP_DONE)
            pv_registers_set(caller, loc.target, value);
        else if (loc.target == PV_REGISTER_PC || loc.target == PV_REGISTER_SP)
            return step;
        else if (!was_popped(loc, &frame))
            caller->known &= ~(UINT64_C(1) << loc.target);
    }
    caller->values[PV_REGISTER_PC] = pv_code_without_signature(caller->values[PV_REGISTER_PC]);
    return pv_registers_has(caller, PV_REGISTER_PC) ? PV_STEP_DONE : PV_STEP_INVALID;
}
