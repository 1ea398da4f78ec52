#include "native/dwarf/expression.h"

#include <dwarf.h>

enum {
    DEPTH_LIMIT = 16,
    STEP_LIMIT = 256, /* branches may loop */
    WORD_BITS = 64,
};

struct machine {
    uint64_t stack[DEPTH_LIMIT];
    size_t depth;
    size_t next;
    enum pv_step_result outcome;
};

static void fail(struct machine *machine, enum pv_step_result outcome)
{
    if (machine->outcome == PV_STEP_DONE)
        machine->outcome = outcome;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < DEPTH_LIMIT)
        machine->stack[machine->depth++] = value;
    else
        fail(machine, PV_STEP_INVALID);
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    if (below_top < machine->depth)
        return machine->stack[machine->depth - 1 - below_top];
    fail(machine, PV_STEP_INVALID);
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static uint64_t combine(struct machine *machine, uint32_t code, uint64_t a, uint64_t b)
{
    switch (code) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_shl:
        return b < WORD_BITS ? a << b : 0;
    case DW_OP_shr:
        return b < WORD_BITS ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> PV_MIN(b, WORD_BITS - 1U));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        fail(machine, PV_STEP_INVALID);
        return 0;
    }
}

static void run_on_two(struct machine *machine, uint32_t code)
{
    uint64_t top = pop(machine);
    uint64_t second = pop(machine);
    if (code == DW_OP_swap)
        push(machine, top);
    push(machine, code == DW_OP_swap ? second : combine(machine, code, second, top));
}

static void run(struct machine *machine, const struct pv_dwarf_op *operation,
                const struct pv_frame_state *frame)
{
    uint64_t word = 0;
    switch (operation->code) {
    case DW_OP_nop:
        break;
    case DW_OP_constu:
        push(machine, operation->operand);
        break;
    case DW_OP_call_frame_cfa:
        push(machine, frame->cfa);
        break;
    case DW_OP_bregx:
        if (pv_registers_has(frame->registers, operation->base))
            push(machine, frame->registers->values[operation->base] + operation->operand);
        else
            fail(machine, PV_STEP_NEEDS_REGISTER);
        break;
    case DW_OP_deref:
        if (!pv_stack_reader_word(frame->stack, pop(machine), &word))
            fail(machine, PV_STEP_UNREADABLE);
        push(machine, word);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operation->operand);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_dup:
    case DW_OP_pick:
        push(machine, peek(machine, operation->operand));
        break;
    case DW_OP_over:
        push(machine, peek(machine, 1));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        if (operation->code == DW_OP_skip || pop(machine))
            machine->next = operation->operand;
        break;
    default:
        run_on_two(machine, operation->code);
    }
}

enum pv_step_result pv_expression_evaluate(const struct pv_dwarf_op *operations, size_t count,
                                           const struct pv_frame_state *frame, uint64_t *result)
{
    struct machine machine = {.outcome = PV_STEP_DONE};
    for (int steps = 0; machine.next < count && machine.outcome == PV_STEP_DONE; steps++) {
        if (steps == STEP_LIMIT)
            return PV_STEP_INVALID;
        run(&machine, &operations[machine.next++], frame);
    }
    *result = pop(&machine);
    return machine.outcome;
}
