#include "native/code/code.h"

#include "base/map.h"
#include "native/code/register_state.h"
#include "target/memory/memory.h"

enum {
    WORD = 8,
    PENDING_LIMIT = 1024, /* paths that wait their turn, in each of the two queues */
};

static size_t read_code(struct pv_machine_code *code, uint64_t address)
{
    if (!code->elf)
        return pv_memory_read_some(code->process, address, code->window, sizeof(code->window));
    const Elf64_Phdr *segment = pv_elf_segment_at(code->elf, address);
    if (!segment || !(segment->p_flags & PF_X))
        return 0;
    return pv_elf_read_at(code->elf, address, code->window, sizeof(code->window));
}

struct pv_cursor pv_code_at(struct pv_machine_code *code, uint64_t address, size_t size)
{
    struct pv_cursor bytes = pv_cursor_over(code->window, code->window_size);
    if (pv_cursor_skip(&bytes, address - code->window_start) && bytes.left >= size)
        return bytes;
    code->window_start = address;
    code->window_size = read_code(code, address);
    return pv_cursor_over(code->window, code->window_size);
}

/* On aarch64 the caller's sp is right only if the saved fp and return address are at the top of the
 * frame, where LLVM puts them. */
void pv_code_frame_pointer_rule(struct pv_rule *rule)
{
    rule->cfa = pv_loc_offset(PV_REGISTER_FP, 2 * WORD);
    pv_rule_add(rule, PV_REGISTER_PC, pv_loc_deref(PV_BASE_CFA, -WORD));
    pv_rule_add(rule, PV_REGISTER_FP, pv_loc_deref(PV_BASE_CFA, -2 * WORD));
}

/* Explores the control flow of a function, visiting each instruction once. */
struct flow {
    struct pv_machine_code *code;
    uint64_t start, end; /* paths that leave this range are dropped */
    struct pv_register_state path;
    bool has_path;
    PV_ARRAY(struct pv_register_state) pending;
    /* These are taken last, and in order, as a call may never return. */
    PV_ARRAY(struct pv_register_state) after_calls;
    size_t next_after_call;
    struct pv_map sp_at; /* by the address of each instruction that was seen */
    bool sp_varies;
};

static void flow_release(struct flow *flow)
{
    PV_ARRAY_RELEASE(&flow->pending);
    PV_ARRAY_RELEASE(&flow->after_calls);
    pv_map_release(&flow->sp_at);
}

static struct pv_loc sp_of(const struct pv_register_state *path)
{
    return path->registers[PV_REGISTER_SP];
}

/* Never 0. */
static uint64_t packed_sp(const struct pv_register_state *path)
{
    struct pv_loc sp = sp_of(path);
    return pv_map_pair((sp.kind + 1U) << 8 | sp.base, (uint32_t)sp.offset);
}

static bool is_unvisited(struct flow *flow)
{
    if (flow->path.pc < flow->start || flow->path.pc >= flow->end)
        return false;
    uint64_t *seen = pv_map_slot(&flow->sp_at, flow->path.pc);
    if (*seen) {
        flow->sp_varies |= *seen != packed_sp(&flow->path);
        return false;
    }
    *seen = packed_sp(&flow->path);
    return true;
}

static bool resume_path(struct flow *flow)
{
    if (flow->pending.count > 0)
        flow->path = flow->pending.items[--flow->pending.count];
    else if (flow->next_after_call < flow->after_calls.count)
        flow->path = flow->after_calls.items[flow->next_after_call++];
    else
        return false;
    flow->has_path = true;
    return true;
}

/* Gives the next instruction that has not been seen. `path` is the state before it. */
static bool flow_next(struct flow *flow, struct pv_instruction *instruction)
{
    for (; flow->code->budget > 0; flow->has_path = false) {
        flow->code->budget--;
        if (!flow->has_path && !resume_path(flow))
            return false;
        if (is_unvisited(flow) &&
            pv_instruction_decode(pv_code_at(flow->code, flow->path.pc, PV_INSTRUCTION_LIMIT),
                                  instruction))
            return true;
    }
    return false;
}

/* The side with the higher address is taken first, since it tends to lead out of loops. */
static void branch(struct flow *flow, uint64_t target)
{
    struct pv_register_state *path = &flow->path;
    const uint64_t *seen = pv_map_find(&flow->sp_at, target);
    if (seen && *seen != packed_sp(path) && target < path->pc) {
        /* A loop that moves sp, as a stack probe does. */
        path->registers[PV_REGISTER_SP] = (struct pv_loc){.kind = PV_LOC_UNKNOWN};
        flow->sp_varies = true;
        return;
    }
    uint64_t higher = PV_MAX(target, path->pc);
    path->pc = PV_MIN(target, path->pc);
    if (flow->pending.count < PENDING_LIMIT)
        PV_PUSH(&flow->pending, *path);
    path->pc = higher;
}

static void flow_execute(struct flow *flow, const struct pv_instruction *instruction)
{
    flow->path.pc += instruction->length;
    pv_register_state_apply(&flow->path, instruction);
    uint64_t target = flow->path.pc + (uint64_t)(int64_t)instruction->offset;
    switch (instruction->effect) {
    case PV_EFFECT_JUMP:
        flow->path.pc = target;
        break;
    case PV_EFFECT_BRANCH:
        branch(flow, target);
        break;
    case PV_EFFECT_CALL:
        if (flow->after_calls.count < PENDING_LIMIT) {
            PV_PUSH(&flow->after_calls, flow->path);
            flow->has_path = false;
        }
        break;
    case PV_EFFECT_RETURN:
    case PV_EFFECT_GOT_JUMP:
    case PV_EFFECT_COMPUTED_JUMP:
    case PV_EFFECT_TRAP:
        flow->has_path = false;
        break;
    default:
        break;
    }
}

bool pv_code_returns(struct pv_machine_code *code, uint64_t function)
{
    PV_AUTO(flow) flow = {.code = code, .end = UINT64_MAX, .has_path = true};
    pv_register_state_begin(&flow.path, function);
    for (struct pv_instruction instruction; flow_next(&flow, &instruction);) {
        bool has_frame = !pv_loc_equals(sp_of(&flow.path), pv_loc_offset(PV_REGISTER_SP, 0));
        if (instruction.effect == PV_EFFECT_RETURN && !has_frame)
            return true;
        if (instruction.effect == PV_EFFECT_CALL && has_frame)
            flow.has_path = false;
        else
            flow_execute(&flow, &instruction);
    }
    return false;
}

static bool find_direct_callee(struct pv_machine_code *code, uint64_t return_address,
                               uint64_t *callee)
{
    struct pv_cursor bytes =
        pv_code_at(code, return_address - PV_DIRECT_CALL_SIZE, PV_DIRECT_CALL_SIZE);
    struct pv_instruction call;
    if (!pv_instruction_decode(bytes, &call) || call.effect != PV_EFFECT_CALL || call.offset == 0)
        return false;
    *callee = return_address + (uint64_t)(int64_t)call.offset;
    return true;
}

/* After a call that does not return, a path runs on into the next function. This shows as a return
 * with sp no higher than at the call, whereas a function that calls has a frame to pop first. GCC
 * omits that frame only for a simple callee in the same file. */
static bool has_run_past_end(struct flow *flow)
{
    struct pv_loc sp = sp_of(&flow->path), at_call = flow->path.highest_call;
    if (at_call.kind != PV_LOC_OFFSET || at_call.base != sp.base || at_call.offset < sp.offset)
        return false;
    uint64_t callee;
    return !find_direct_callee(flow->code, flow->path.after_highest_call, &callee) ||
           !pv_code_returns(flow->code, callee);
}

/* Where the return address is, at a function's entry or exit. */
static struct pv_loc return_address_of(const struct pv_register_state *path)
{
    return PV_CALL_PUSHES ? pv_loc_deref(PV_BASE_CFA, -WORD)
                          : path->registers[PV_REGISTER_LINK % PV_REGISTER_COUNT];
}

static bool rule_at_exit(const struct pv_register_state *path, struct pv_rule *rule)
{
    struct pv_loc sp = sp_of(path);
    if (sp.kind != PV_LOC_OFFSET || (sp.base == PV_REGISTER_SP && sp.offset < 0) ||
        return_address_of(path).kind == PV_LOC_UNKNOWN)
        return false;
    rule->cfa = pv_loc_offset(sp.base, sp.offset + PV_CALL_PUSHES);
    pv_rule_add(rule, PV_REGISTER_PC, return_address_of(path));
    for (unsigned number = 0; number < PV_REGISTER_COUNT; number++)
        if ((PV_CALLEE_SAVED >> number & 1) &&
            !pv_loc_equals(path->registers[number], pv_loc_offset(number, 0)))
            pv_rule_add(rule, number, path->registers[number]);
    return true;
}

bool pv_code_exit_rule(struct pv_machine_code *code, uint64_t pc, bool is_caller,
                       struct pv_rule *rule)
{
    PV_AUTO(flow) flow = {.code = code, .end = UINT64_MAX, .has_path = true};
    pv_register_state_begin(&flow.path, pc);
    if (is_caller)
        pv_register_state_apply(
            &flow.path, &(struct pv_instruction){.effect = PV_EFFECT_CALL, .base = PV_NO_REGISTER});
    for (struct pv_instruction instruction; flow_next(&flow, &instruction);) {
        enum pv_effect effect = instruction.effect;
        /* The dynamic linker pops the two words that the PLT pushed. Few linkers write CFI for
         * this. */
        if (effect == PV_EFFECT_GOT_JUMP && pv_code_ends_plt_head(code, flow.path.pc))
            flow.path.registers[PV_REGISTER_SP].offset += 2 * WORD;
        bool exits = effect == PV_EFFECT_RETURN || effect == PV_EFFECT_GOT_JUMP;
        if (exits && !has_run_past_end(&flow) && rule_at_exit(&flow.path, rule))
            return true;
        flow_execute(&flow, &instruction);
    }
    return false;
}

/* Where the path has put the value that a register had at the entry, or unknown. */
static struct pv_loc saved_loc(const struct pv_register_state *path, unsigned number)
{
    for (const struct pv_stack_slot *slot = path->slots; slot < path->slots + path->slot_count;
         slot++)
        if (slot->address.base == PV_REGISTER_SP &&
            pv_loc_equals(slot->value, pv_loc_offset(number, 0)))
            return pv_loc_deref(PV_BASE_CFA, slot->address.offset - PV_CALL_PUSHES);
    return (struct pv_loc){.kind = PV_LOC_UNKNOWN};
}

static struct pv_loc return_address_since_entry(const struct pv_register_state *path,
                                                bool is_caller)
{
    struct pv_loc unmoved = return_address_of(path), saved = saved_loc(path, PV_REGISTER_LINK);
    if (saved.kind != PV_LOC_UNKNOWN && saved.offset >= sp_of(path).offset)
        return saved;
    if (PV_CALL_PUSHES > 0 ||
        (!is_caller && pv_loc_equals(unmoved, pv_loc_offset(PV_REGISTER_LINK, 0))))
        return unmoved;
    return (struct pv_loc){.kind = PV_LOC_UNKNOWN};
}

static bool rule_since_entry(const struct pv_register_state *path, bool is_caller,
                             struct pv_rule *rule)
{
    struct pv_loc sp = sp_of(path), return_address = return_address_since_entry(path, is_caller);
    if (sp.kind != PV_LOC_OFFSET || sp.base != PV_REGISTER_SP ||
        sp.offset > (is_caller ? -WORD : 0) || return_address.kind == PV_LOC_UNKNOWN)
        return false;
    rule->cfa = pv_loc_offset(PV_REGISTER_SP, PV_CALL_PUSHES - sp.offset);
    pv_rule_add(rule, PV_REGISTER_PC, return_address);
    for (unsigned number = 0; number < PV_REGISTER_COUNT; number++) {
        struct pv_loc saved = saved_loc(path, number);
        if ((PV_CALLEE_SAVED >> number & 1) && saved.kind != PV_LOC_UNKNOWN)
            pv_rule_add(rule, number, saved);
    }
    return true;
}

bool pv_code_entry_rule(struct pv_machine_code *code, uint64_t start, uint64_t end, uint64_t pc,
                        bool is_caller, struct pv_rule *rule)
{
    PV_AUTO(flow) flow = {.code = code, .start = start, .end = end, .has_path = true};
    pv_register_state_begin(&flow.path, start);
    struct pv_register_state found = {0};
    for (struct pv_instruction instruction; flow_next(&flow, &instruction);) {
        bool arrives = is_caller ? instruction.effect == PV_EFFECT_CALL &&
                                       flow.path.pc + instruction.length == pc
                                 : flow.path.pc == pc;
        if (arrives)
            found = flow.path;
        flow_execute(&flow, &instruction);
    }
    /* Only when every path has been seen is it known that all agree. */
    return code->budget > 0 && !flow.sp_varies && rule_since_entry(&found, is_caller, rule);
}

bool pv_code_callee_rule(struct pv_machine_code *code, uint64_t return_address, uint64_t pc,
                         struct pv_rule *rule)
{
    uint64_t start;
    if (find_direct_callee(code, return_address, &start) &&
        pv_code_entry_rule(code, start, pc + 1, pc, false, rule) &&
        rule->locs[0].kind == PV_LOC_OFFSET)
        return true;
    *rule = (struct pv_rule){0};
    return false;
}
