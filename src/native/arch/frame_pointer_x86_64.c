/* Follows the code to the first instruction that shows whether the frame is there: a call needs
 * one, a pop of the frame pointer ends one, and a return has none. */
#include "native/code/register_state.h"
#include "native/unwind/frame_pointer.h"

enum {
    WORD = 8,
    PENDING_LIMIT = 8,
    TARGET_LIMIT = 32,
};

/* One path through the code. Code that rearranges its arguments pops its return address first, and
 * pushes it last. */
struct way {
    struct pv_register_state path;
    bool has_popped;
    uint8_t last_pushed; /* before any new frame; may be no register */
};

struct search {
    struct way way;
    struct way pending[PENDING_LIMIT];
    uint64_t targets[TARGET_LIMIT]; /* of the jumps so far */
    size_t pending_count, target_count;
    bool has_jumped_away; /* to a computed address: a tail call, a dispatch or a switch */
    struct way at_jump;
};

static bool is_new_target(struct search *search, uint64_t target)
{
    for (size_t i = 0; i < search->target_count; i++)
        if (search->targets[i] == target)
            return false;
    if (search->target_count == TARGET_LIMIT)
        return false;
    search->targets[search->target_count++] = target;
    return true;
}

static bool is_based_on(struct pv_loc loc, unsigned base)
{
    return loc.kind == PV_LOC_OFFSET && loc.base == base;
}

static void apply(struct way *way, const struct pv_instruction *instruction)
{
    way->path.pc += instruction->length;
    pv_register_state_apply(&way->path, instruction);
    struct pv_loc sp = way->path.registers[PV_REGISTER_SP];
    way->has_popped |= instruction->effect == PV_EFFECT_POP && sp.offset > 0;
    if (instruction->effect == PV_EFFECT_POP)
        way->last_pushed = PV_NO_REGISTER;
    if (instruction->effect == PV_EFFECT_PUSH && instruction->reg != PV_REGISTER_FP &&
        is_based_on(way->path.registers[PV_REGISTER_FP], PV_REGISTER_FP))
        way->last_pushed = instruction->reg;
}

/* False if the path ends here. Compilers make the likely side of a branch fall through, so that is
 * taken first. */
static bool follow(struct search *search, const struct pv_instruction *instruction)
{
    struct pv_register_state *path = &search->way.path;
    apply(&search->way, instruction);
    uint64_t target = path->pc + (uint64_t)(int64_t)instruction->offset;
    switch (instruction->effect) {
    case PV_EFFECT_JUMP:
        path->pc = target;
        return is_new_target(search, target);
    case PV_EFFECT_BRANCH:
        if (search->pending_count < PENDING_LIMIT && is_new_target(search, target)) {
            search->pending[search->pending_count] = search->way;
            search->pending[search->pending_count++].path.pc = target;
        }
        return true;
    case PV_EFFECT_GOT_JUMP:
    case PV_EFFECT_COMPUTED_JUMP:
        search->has_jumped_away = true;
        search->at_jump = search->way;
        return false;
    default:
        return instruction->effect != PV_EFFECT_TRAP;
    }
}

/* `slot` is where the return address is at the end of the path. */
static void rule_without_frame(const struct way *way, struct pv_loc slot, struct pv_rule *rule)
{
    bool is_on_stack = is_based_on(slot, PV_REGISTER_SP) && slot.offset >= 0;
    if (is_on_stack || way->has_popped || way->last_pushed == PV_NO_REGISTER) {
        bool is_moved = way->has_popped && way->last_pushed != PV_NO_REGISTER;
        pv_code_sized_frame_rule(is_on_stack && !is_moved ? slot.offset : 0, rule);
        return;
    }
    rule->cfa = pv_loc_offset(PV_REGISTER_SP, 0);
    pv_rule_add(rule, PV_REGISTER_PC, pv_loc_offset(way->last_pushed, 0));
}

static void rule_at_exit(const struct way *way, struct pv_rule *rule)
{
    rule_without_frame(way, way->path.registers[PV_REGISTER_SP], rule);
}

/* For a path that ends with the frame fully set up. */
static enum pv_frame_pointer_leaf rule_in_body(const struct way *way, struct pv_rule *rule)
{
    struct pv_loc fp = way->path.registers[PV_REGISTER_FP];
    if (is_based_on(fp, PV_REGISTER_SP)) {
        rule_without_frame(way, pv_loc_offset(PV_REGISTER_SP, fp.offset + WORD), rule);
    } else if (is_based_on(fp, PV_REGISTER_FP)) {
        pv_code_frame_pointer_rule(rule);
        rule->cfa.offset += fp.offset;
    } else {
        return PV_LINKED_BY_FRAME_POINTER;
    }
    return PV_LINKED_BY_RULE;
}

static struct pv_instruction instruction_at(struct pv_machine_code *code, uint64_t pc)
{
    struct pv_instruction instruction;
    if (!pv_instruction_decode(pv_code_at(code, pc, PV_INSTRUCTION_LIMIT), &instruction))
        return (struct pv_instruction){.effect = PV_EFFECT_TRAP, .base = PV_NO_REGISTER};
    return instruction;
}

/* V8 calls its write barrier without a frame, between pushes and pops of registers. */
static bool needs_frame(struct pv_machine_code *code, uint64_t pc,
                        const struct pv_instruction *instruction)
{
    if (instruction->effect == PV_EFFECT_CALL)
        return instruction_at(code, pc + instruction->length).effect != PV_EFFECT_POP;
    return instruction->effect == PV_EFFECT_LEAVE ||
           (instruction->effect == PV_EFFECT_POP && instruction->reg == PV_REGISTER_FP);
}

enum pv_frame_pointer_leaf pv_frame_pointer_leaf_rule(struct pv_machine_code *code, uint64_t pc,
                                                      struct pv_rule *rule)
{
    struct search search;
    search.pending_count = search.target_count = 0;
    search.has_jumped_away = false;
    search.way = (struct way){.last_pushed = PV_NO_REGISTER};
    const struct pv_register_state *path = &search.way.path;
    pv_register_state_begin(&search.way.path, pc);
    for (; code->budget > 0; code->budget--) {
        struct pv_instruction instruction = instruction_at(code, path->pc);
        if (needs_frame(code, path->pc, &instruction))
            return rule_in_body(&search.way, rule);
        if (instruction.effect == PV_EFFECT_RETURN) {
            rule_at_exit(&search.way, rule);
            return PV_LINKED_BY_RULE;
        }
        if (follow(&search, &instruction))
            continue;
        if (!search.pending_count)
            break;
        search.way = search.pending[--search.pending_count];
    }
    if (!search.has_jumped_away)
        return rule_in_body(&search.way, rule);
    if (!is_based_on(search.at_jump.path.registers[PV_REGISTER_FP], PV_REGISTER_FP))
        return rule_in_body(&search.at_jump, rule);
    rule_at_exit(&search.at_jump, rule);
    return PV_LINKED_BY_RULE_IF_VALID;
}
