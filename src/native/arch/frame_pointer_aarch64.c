/* Follows the code, without taking branches, to the first call or return. That shows whether the
 * frame is set up. */
#include "native/code/register_state.h"
#include "native/unwind/frame_pointer.h"

enum {
    RECORD_SIZE = 16,
};

/* At a call, a frame pointer that was made on the way shows that the prologue had yet to end. */
static bool rule_before_frame(const struct pv_register_state *path, struct pv_rule *rule)
{
    struct pv_loc fp = path->registers[PV_REGISTER_FP];
    if (fp.kind != PV_LOC_OFFSET || fp.base != PV_REGISTER_SP)
        return false;
    rule->cfa = pv_loc_offset(PV_REGISTER_SP, fp.offset + RECORD_SIZE);
    pv_rule_add(rule, PV_REGISTER_PC, pv_loc_offset(PV_REGISTER_LR, 0));
    return true;
}

/* At an exit, a frame pointer that is as it was shows that it was already the caller's. */
static bool rule_without_frame(const struct pv_register_state *path, struct pv_rule *rule)
{
    const struct pv_loc *registers = path->registers;
    if (!pv_loc_equals(registers[PV_REGISTER_FP], pv_loc_offset(PV_REGISTER_FP, 0)) ||
        registers[PV_REGISTER_SP].kind != PV_LOC_OFFSET)
        return false;
    rule->cfa = registers[PV_REGISTER_SP];
    pv_rule_add(rule, PV_REGISTER_PC, registers[PV_REGISTER_LR]);
    return true;
}

enum pv_frame_pointer_leaf pv_frame_pointer_leaf_rule(struct pv_machine_code *code, uint64_t pc,
                                                      struct pv_rule *rule)
{
    struct pv_register_state path;
    pv_register_state_begin(&path, pc);
    for (struct pv_instruction next;
         code->budget > 0 &&
         pv_instruction_decode(pv_code_at(code, path.pc, PV_INSTRUCTION_LIMIT), &next);
         code->budget--) {
        if (next.effect == PV_EFFECT_RETURN)
            return rule_without_frame(&path, rule) ? PV_LINKED_BY_RULE : PV_LINKED_BY_FRAME_POINTER;
        if (next.effect == PV_EFFECT_CALL || next.effect >= PV_EFFECT_GOT_JUMP)
            break;
        path.pc +=
            next.length + (next.effect == PV_EFFECT_JUMP ? (uint64_t)(int64_t)next.offset : 0);
        pv_register_state_apply(&path, &next);
    }
    return rule_before_frame(&path, rule) ? PV_LINKED_BY_RULE : PV_LINKED_BY_FRAME_POINTER;
}
