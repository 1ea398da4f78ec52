#include "native/code/path.h"

#include "native/code/code.h"

enum {
    WORD = 8,
    OFFSET_LIMIT = 1 << 28, /* no frame is this large, and a few such offsets add up safely */
};

static const struct pv_place unknown = {.kind = PV_PLACE_UNKNOWN};

void pv_path_begin(struct pv_code_path *path, uint64_t pc)
{
    *path = (struct pv_code_path){.pc = pc};
    for (unsigned number = 0; number < PV_REGISTER_COUNT; number++)
        path->registers[number] = pv_place_sum(number, 0);
}

static struct pv_place plus(struct pv_place place, int64_t offset)
{
    if (offset == 0)
        return place;
    offset += place.offset;
    if (place.kind != PV_PLACE_SUM || offset < -OFFSET_LIMIT || offset > OFFSET_LIMIT)
        return unknown;
    return pv_place_sum(place.base, (int32_t)offset);
}

static struct pv_slot *slot_at(struct pv_code_path *path, struct pv_place address)
{
    for (size_t i = 0; i < path->slot_count; i++)
        if (pv_place_equals(path->slots[i].address, address))
            return &path->slots[i];
    return NULL;
}

static bool is_saved(const struct pv_code_path *path, struct pv_place value)
{
    for (size_t i = 0; i < path->slot_count; i++)
        if (pv_place_equals(path->slots[i].value, value))
            return true;
    return false;
}

static void forget(struct pv_code_path *path, struct pv_place address)
{
    struct pv_slot *slot = slot_at(path, address);
    if (slot)
        *slot = path->slots[--path->slot_count];
}

static struct pv_place load(struct pv_code_path *path, struct pv_place address)
{
    const struct pv_slot *slot = slot_at(path, address);
    if (slot)
        return slot->value;
    return address.kind == PV_PLACE_SUM ? pv_place_at(address.base, address.offset) : unknown;
}

static bool is_kept(unsigned number)
{
    return number < PV_REGISTER_COUNT && (PV_PATH_KEPT >> number & 1);
}

static void save(struct pv_code_path *path, struct pv_place address, unsigned number)
{
    if (address.kind == PV_PLACE_SUM && path->slot_count < PV_PATH_SLOT_LIMIT)
        path->slots[path->slot_count++] = (struct pv_slot){address, path->registers[number]};
}

/* Only a register's first store to the stack can be the one that saves it. */
static void store(struct pv_code_path *path, struct pv_place address, unsigned number)
{
    struct pv_place original = pv_place_sum(number, 0);
    if (address.base == PV_REGISTER_SP && is_kept(number) &&
        pv_place_equals(path->registers[number], original) && !is_saved(path, original)) {
        forget(path, address);
        save(path, address, number);
    }
}

static void push(struct pv_code_path *path, unsigned number)
{
    struct pv_place *sp = &path->registers[PV_REGISTER_SP];
    *sp = plus(*sp, -WORD);
    forget(path, *sp);
    if (is_kept(number))
        save(path, *sp, number);
}

static void pop(struct pv_code_path *path, unsigned number)
{
    struct pv_place *sp = &path->registers[PV_REGISTER_SP];
    struct pv_place value = load(path, *sp);
    forget(path, *sp);
    *sp = plus(*sp, WORD);
    if (number != PV_NO_REGISTER)
        path->registers[number] = value;
}

static void transfer_pair(struct pv_code_path *path, const struct pv_instruction *instruction,
                          struct pv_place address)
{
    const unsigned numbers[] = {instruction->reg, instruction->second};
    struct pv_place stepped = plus(path->registers[instruction->base], instruction->step);
    for (size_t i = 0; i < PV_COUNT(numbers); i++, address = plus(address, WORD)) {
        if (instruction->effect == PV_EFFECT_STORE_PAIR)
            store(path, address, numbers[i]);
        else if (numbers[i] != PV_NO_REGISTER)
            path->registers[numbers[i]] = load(path, address);
    }
    if (instruction->step)
        path->registers[instruction->base] = stepped;
}

static void call(struct pv_code_path *path)
{
    struct pv_place sp = path->registers[PV_REGISTER_SP], *highest = &path->highest_call;
    if (highest->kind != PV_PLACE_SUM ||
        (sp.kind == PV_PLACE_SUM && sp.base == highest->base && sp.offset >= highest->offset)) {
        *highest = sp;
        path->after_highest_call = path->pc;
    }
    for (unsigned number = 0; number < PV_REGISTER_COUNT; number++)
        if (number != PV_REGISTER_SP && !(PV_CALLEE_SAVED >> number & 1))
            path->registers[number] = unknown;
}

void pv_path_apply(struct pv_code_path *path, const struct pv_instruction *instruction)
{
    struct pv_place *registers = path->registers;
    unsigned reg = instruction->reg;
    struct pv_place sum = instruction->base == PV_NO_REGISTER
                              ? unknown
                              : plus(registers[instruction->base], instruction->offset);
    switch (instruction->effect) {
    case PV_EFFECT_PUSH:
        push(path, reg);
        break;
    case PV_EFFECT_POP:
        pop(path, reg);
        break;
    case PV_EFFECT_MOVE:
        registers[reg] = sum;
        break;
    case PV_EFFECT_LOAD:
        registers[reg] = load(path, sum);
        break;
    case PV_EFFECT_STORE:
        store(path, sum, reg);
        break;
    case PV_EFFECT_LOAD_PAIR:
    case PV_EFFECT_STORE_PAIR:
        transfer_pair(path, instruction, sum);
        break;
    case PV_EFFECT_CLOBBER:
        registers[reg] = unknown;
        break;
    case PV_EFFECT_LEAVE:
        registers[PV_REGISTER_SP] = registers[PV_REGISTER_FP];
        pop(path, PV_REGISTER_FP);
        break;
    case PV_EFFECT_CALL:
        call(path);
        break;
    default:
        break;
    }
}
