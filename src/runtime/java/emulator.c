#include "runtime/java/emulator.h"

enum {
    WORD = 8
};

/* Stands for an sp that was computed, so that what is then pushed can be found again. No stack is
 * there. Each one lies clear of what was pushed below the last. */
#define MADE_UP_SP (UINT64_C(1) << 62)
#define MADE_UP_SPACING (UINT64_C(1) << 24)

struct value {
    uint64_t number;
    bool is_known;
};

static size_t find_write(const struct pv_java_machine *machine, pv_address address)
{
    size_t index = 0;
    while (index < machine->write_count && machine->writes[index].address != address)
        index++;
    return index;
}

enum pv_step_result pv_java_machine_load(const struct pv_java_machine *machine, pv_address address,
                                         uint64_t *value)
{
    size_t index = find_write(machine, address);
    if (index == machine->write_count)
        return pv_stack_reader_word(machine->stack, address, value) ? PV_STEP_DONE
                                                                    : PV_STEP_UNREADABLE;
    *value = machine->writes[index].value;
    return machine->writes[index].is_known ? PV_STEP_DONE : PV_STEP_INVALID;
}

bool pv_java_machine_knows_sp(const struct pv_java_machine *machine)
{
    return machine->registers.values[PV_REGISTER_SP] < MADE_UP_SP / 2;
}

static struct value get(const struct pv_java_machine *machine, unsigned number, int64_t offset)
{
    if (!pv_registers_has(&machine->registers, number))
        return (struct value){0};
    return (struct value){machine->registers.values[number] + (uint64_t)offset, true};
}

static void set(struct pv_java_machine *machine, unsigned number, struct value value)
{
    if (number >= PV_REGISTER_COUNT)
        return;
    uint64_t made_up = MADE_UP_SP - machine->write_count * MADE_UP_SPACING;
    pv_registers_set(&machine->registers, number, value.is_known ? value.number : made_up);
    if (!value.is_known && number != PV_REGISTER_SP)
        machine->registers.known &= ~(UINT64_C(1) << number);
}

/* Only the stack matters, and only these two are sure to point into it. */
static bool is_stack_base(unsigned number)
{
    return number == PV_REGISTER_SP || number == PV_REGISTER_FP;
}

static struct value load(const struct pv_java_machine *machine, unsigned base, int64_t offset)
{
    struct value address = get(machine, base, offset), value = {0};
    /* Compiled code uses fp for anything. */
    bool is_near = address.number - machine->registers.values[PV_REGISTER_SP] < 1 << 20;
    value.is_known = is_stack_base(base) && address.is_known &&
                     (is_near || !pv_java_machine_knows_sp(machine)) &&
                     pv_java_machine_load(machine, address.number, &value.number) == PV_STEP_DONE;
    return value;
}

/* A frame's links are written first, so later writes are the ones to leave out. */
static void store(struct pv_java_machine *machine, unsigned base, int64_t offset, unsigned number)
{
    struct value address = get(machine, base, offset), value = get(machine, number, 0);
    size_t index = find_write(machine, address.number);
    if (!is_stack_base(base) || !address.is_known || index == PV_JAVA_WRITE_LIMIT)
        return;
    machine->writes[index] = (struct pv_java_write){address.number, value.number, value.is_known};
    machine->write_count += index == machine->write_count;
}

static void pop(struct pv_java_machine *machine, unsigned number)
{
    struct value value = load(machine, PV_REGISTER_SP, 0);
    set(machine, PV_REGISTER_SP, get(machine, PV_REGISTER_SP, WORD));
    set(machine, number, value);
}

static void transfer_pair(struct pv_java_machine *machine, const struct pv_instruction *in)
{
    struct value stepped = get(machine, in->base, in->step);
    if (in->effect == PV_EFFECT_LOAD_PAIR) {
        struct value second = load(machine, in->base, (int64_t)in->offset + WORD);
        set(machine, in->reg, load(machine, in->base, in->offset));
        set(machine, in->second, second);
    } else {
        store(machine, in->base, in->offset, in->reg);
        if (in->second != PV_NO_REGISTER)
            store(machine, in->base, (int64_t)in->offset + WORD, in->second);
    }
    if (in->step)
        set(machine, in->base, stepped);
}

static void apply(struct pv_java_machine *machine, const struct pv_instruction *in)
{
    switch (in->effect) {
    case PV_EFFECT_PUSH:
        store(machine, PV_REGISTER_SP, -WORD, in->reg);
        set(machine, PV_REGISTER_SP, get(machine, PV_REGISTER_SP, -WORD));
        break;
    case PV_EFFECT_POP:
        pop(machine, in->reg);
        break;
    case PV_EFFECT_MOVE:
        set(machine, in->reg, get(machine, in->base, in->offset));
        break;
    case PV_EFFECT_LOAD:
        set(machine, in->reg, load(machine, in->base, in->offset));
        break;
    case PV_EFFECT_STORE:
        store(machine, in->base, in->offset, in->reg);
        break;
    case PV_EFFECT_LOAD_PAIR:
    case PV_EFFECT_STORE_PAIR:
        transfer_pair(machine, in);
        break;
    case PV_EFFECT_CLOBBER:
        set(machine, in->reg, (struct value){0});
        break;
    case PV_EFFECT_LEAVE:
        set(machine, PV_REGISTER_SP, get(machine, PV_REGISTER_FP, 0));
        pop(machine, PV_REGISTER_FP);
        break;
    case PV_EFFECT_CALL:
        machine->registers.known &=
            PV_CALLEE_SAVED | UINT64_C(1) << PV_REGISTER_SP | UINT64_C(1) << PV_REGISTER_PC;
        break;
    default:
        break;
    }
}

void pv_java_emulator_begin(struct pv_java_emulator *emulator, struct pv_process *process,
                            const struct pv_java_machine *machine, size_t budget)
{
    emulator->machine = *machine;
    emulator->code = (struct pv_machine_code){.process = process, .budget = budget};
    emulator->branch_count = emulator->branch_end = emulator->jump_count = 0;
}

void pv_java_emulator_backtrack(struct pv_java_emulator *emulator)
{
    if (!emulator->branch_count) {
        emulator->code.budget = 0;
        return;
    }
    emulator->branch_count--;
    emulator->machine = emulator->branches[--emulator->branch_end % PV_JAVA_BRANCH_LIMIT];
}

bool pv_java_emulator_next(struct pv_java_emulator *emulator, struct pv_instruction *instruction)
{
    while (emulator->code.budget) {
        emulator->code.budget--;
        pv_address pc = emulator->machine.registers.values[PV_REGISTER_PC];
        if (pv_instruction_decode(pv_code_at(&emulator->code, pc, PV_INSTRUCTION_LIMIT),
                                  instruction))
            return true;
        pv_java_emulator_backtrack(emulator);
    }
    return false;
}

static bool is_new_jump(struct pv_java_emulator *emulator, pv_address target)
{
    for (size_t i = 0; i < emulator->jump_count; i++)
        if (emulator->jumps[i] == target)
            return false;
    if (emulator->jump_count == PV_JAVA_JUMP_LIMIT)
        return false;
    emulator->jumps[emulator->jump_count++] = target;
    return true;
}

static void note_branch(struct pv_java_emulator *emulator, pv_address target)
{
    struct pv_java_machine *branch =
        &emulator->branches[emulator->branch_end++ % PV_JAVA_BRANCH_LIMIT];
    *branch = emulator->machine;
    branch->registers.values[PV_REGISTER_PC] = target;
    emulator->branch_count += emulator->branch_count < PV_JAVA_BRANCH_LIMIT;
}

void pv_java_emulator_execute(struct pv_java_emulator *emulator,
                              const struct pv_instruction *instruction)
{
    uint64_t *pc = &emulator->machine.registers.values[PV_REGISTER_PC];
    *pc += instruction->length;
    pv_address target = *pc + (uint64_t)(int64_t)instruction->offset;
    if (instruction->effect <= PV_EFFECT_CALL)
        apply(&emulator->machine, instruction);
    else if (instruction->effect == PV_EFFECT_BRANCH)
        note_branch(emulator, target);
    else if (instruction->effect == PV_EFFECT_JUMP && is_new_jump(emulator, target))
        *pc = target;
    else
        pv_java_emulator_backtrack(emulator);
}
