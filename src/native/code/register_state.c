#include "native/code/register_state.h"

#include "native/code/code.h"

enum {
    WORD = 8,
    OFFSET_LIMIT = 1 << 28, /* no frame is this large, and a few such offsets add up safely */
};

static const struct pv_loc unknown = {.kind = PV_LOC_UNKNOWN};

void pv_register_state_begin(struct pv_register_state *state, uint64_t pc)
{
    *state = (struct pv_register_state){.pc = pc};
    for (unsigned number = 0; number < PV_REGISTER_COUNT; number++)
        state->registers[number] = pv_loc_offset(number, 0);
}

static struct pv_loc plus(struct pv_loc loc, int64_t offset)
{
    if (offset == 0)
        return loc;
    offset += loc.offset;
    if (loc.kind != PV_LOC_OFFSET || offset < -OFFSET_LIMIT || offset > OFFSET_LIMIT)
        return unknown;
    return pv_loc_offset(loc.base, (int32_t)offset);
}

static struct pv_stack_slot *slot_at(struct pv_register_state *state, struct pv_loc address)
{
    for (size_t i = 0; i < state->slot_count; i++)
        if (pv_loc_equals(state->slots[i].address, address))
            return &state->slots[i];
    return NULL;
}

static bool is_saved(const struct pv_register_state *state, struct pv_loc value)
{
    for (size_t i = 0; i < state->slot_count; i++)
        if (pv_loc_equals(state->slots[i].value, value))
            return true;
    return false;
}

static void forget(struct pv_register_state *state, struct pv_loc address)
{
    struct pv_stack_slot *slot = slot_at(state, address);
    if (slot)
        *slot = state->slots[--state->slot_count];
}

static struct pv_loc load(struct pv_register_state *state, struct pv_loc address)
{
    const struct pv_stack_slot *slot = slot_at(state, address);
    if (slot)
        return slot->value;
    return address.kind == PV_LOC_OFFSET ? pv_loc_deref(address.base, address.offset) : unknown;
}

static bool is_kept(unsigned number)
{
    return number < PV_REGISTER_COUNT && (PV_REGISTER_STATE_SAVED >> number & 1);
}

static void save(struct pv_register_state *state, struct pv_loc address, unsigned number)
{
    if (address.kind == PV_LOC_OFFSET && state->slot_count < PV_REGISTER_STATE_SLOTS)
        state->slots[state->slot_count++] =
            (struct pv_stack_slot){address, state->registers[number]};
}

/* Only a register's first store to the stack can be the one that saves it. */
static void store(struct pv_register_state *state, struct pv_loc address, unsigned number)
{
    struct pv_loc original = pv_loc_offset(number, 0);
    if (address.base == PV_REGISTER_SP && is_kept(number) &&
        pv_loc_equals(state->registers[number], original) && !is_saved(state, original)) {
        forget(state, address);
        save(state, address, number);
    }
}

static void push(struct pv_register_state *state, unsigned number)
{
    struct pv_loc *sp = &state->registers[PV_REGISTER_SP];
    *sp = plus(*sp, -WORD);
    forget(state, *sp);
    if (is_kept(number))
        save(state, *sp, number);
}

static void pop(struct pv_register_state *state, unsigned number)
{
    struct pv_loc *sp = &state->registers[PV_REGISTER_SP];
    struct pv_loc value = load(state, *sp);
    forget(state, *sp);
    *sp = plus(*sp, WORD);
    if (number != PV_NO_REGISTER)
        state->registers[number] = value;
}

static void transfer_pair(struct pv_register_state *state, const struct pv_instruction *instruction,
                          struct pv_loc address)
{
    const unsigned numbers[] = {instruction->reg, instruction->second};
    struct pv_loc stepped = plus(state->registers[instruction->base], instruction->step);
    for (size_t i = 0; i < PV_COUNT(numbers); i++, address = plus(address, WORD)) {
        if (instruction->effect == PV_EFFECT_STORE_PAIR)
            store(state, address, numbers[i]);
        else if (numbers[i] != PV_NO_REGISTER)
            state->registers[numbers[i]] = load(state, address);
    }
    if (instruction->step)
        state->registers[instruction->base] = stepped;
}

static void call(struct pv_register_state *state)
{
    struct pv_loc sp = state->registers[PV_REGISTER_SP], *highest = &state->highest_call;
    if (highest->kind != PV_LOC_OFFSET ||
        (sp.kind == PV_LOC_OFFSET && sp.base == highest->base && sp.offset >= highest->offset)) {
        *highest = sp;
        state->after_highest_call = state->pc;
    }
    for (unsigned number = 0; number < PV_REGISTER_COUNT; number++)
        if (number != PV_REGISTER_SP && !(PV_CALLEE_SAVED >> number & 1))
            state->registers[number] = unknown;
}

void pv_register_state_apply(struct pv_register_state *state,
                             const struct pv_instruction *instruction)
{
    struct pv_loc *registers = state->registers;
    unsigned reg = instruction->reg;
    struct pv_loc sum = instruction->base == PV_NO_REGISTER
                            ? unknown
                            : plus(registers[instruction->base], instruction->offset);
    switch (instruction->effect) {
    case PV_EFFECT_PUSH:
        push(state, reg);
        break;
    case PV_EFFECT_POP:
        pop(state, reg);
        break;
    case PV_EFFECT_MOVE:
        registers[reg] = sum;
        break;
    case PV_EFFECT_LOAD:
        registers[reg] = load(state, sum);
        break;
    case PV_EFFECT_STORE:
        store(state, sum, reg);
        break;
    case PV_EFFECT_LOAD_PAIR:
    case PV_EFFECT_STORE_PAIR:
        transfer_pair(state, instruction, sum);
        break;
    case PV_EFFECT_CLOBBER:
        registers[reg] = unknown;
        break;
    case PV_EFFECT_LEAVE:
        registers[PV_REGISTER_SP] = registers[PV_REGISTER_FP];
        pop(state, PV_REGISTER_FP);
        break;
    case PV_EFFECT_CALL:
        call(state);
        break;
    default:
        break;
    }
}
