#include "native/unwind/rule.h"

#include "native/code/code.h"
#include "native/dwarf/expression.h"

static inline enum pv_step evaluate(const struct pv_rule *rule, struct pv_place place,
                                    const struct pv_frame_state *frame, uint64_t *value)
{
    if (place.kind == PV_PLACE_UNKNOWN)
        return PV_STEP_INVALID;
    if (place.kind >= PV_PLACE_EXPRESSION)
        return pv_expression_evaluate(rule->operations + place.offset, place.length, frame, value);
    if (place.base == PV_BASE_CFA)
        *value = frame->cfa;
    else if (pv_registers_has(frame->registers, place.base))
        *value = frame->registers->values[place.base];
    else
        return PV_STEP_NEEDS_REGISTER;
    *value += (uint64_t)(int64_t)place.offset;
    return PV_STEP_DONE;
}

static inline enum pv_step fetch(const struct pv_rule *rule, struct pv_place place,
                                 const struct pv_frame_state *frame, uint64_t *value)
{
    enum pv_step step = evaluate(rule, place, frame, value);
    if (step != PV_STEP_DONE || (place.kind != PV_PLACE_AT && place.kind != PV_PLACE_AT_EXPRESSION))
        return step;
    return pv_stack_reader_word(frame->stack, *value, value) ? PV_STEP_DONE : PV_STEP_UNREADABLE;
}

/* In an epilogue, CFI still places a register in the slot from which it has been popped. */
static bool was_popped(struct pv_place place, const struct pv_frame_state *frame)
{
    return place.kind == PV_PLACE_AT && place.base == PV_BASE_CFA &&
           frame->cfa + (uint64_t)(int64_t)place.offset < frame->registers->values[PV_REGISTER_SP];
}

enum pv_step pv_rule_apply(const struct pv_rule *rule, const struct pv_registers *registers,
                           struct pv_stack_reader *stack, struct pv_registers *caller)
{
    struct pv_frame_state frame = {.registers = registers, .stack = stack};
    uint64_t value;
    enum pv_step step = fetch(rule, rule->cfa, &frame, &value);
    if (step != PV_STEP_DONE)
        return step;
    frame.cfa = value;
    *caller = *registers;
    caller->known &= PV_CALLEE_SAVED;
    pv_registers_set(caller, PV_REGISTER_SP, frame.cfa);
    for (size_t i = 0; i < rule->place_count; i++) {
        struct pv_place place = rule->places[i];
        step = fetch(rule, place, &frame, &value);
        if (step == PV_STEP_DONE)
            pv_registers_set(caller, place.target, value);
        else if (place.target == PV_REGISTER_PC || place.target == PV_REGISTER_SP)
            return step;
        else if (!was_popped(place, &frame))
            caller->known &= ~(UINT64_C(1) << place.target);
    }
    caller->values[PV_REGISTER_PC] = pv_code_without_signature(caller->values[PV_REGISTER_PC]);
    return pv_registers_has(caller, PV_REGISTER_PC) ? PV_STEP_DONE : PV_STEP_INVALID;
}
