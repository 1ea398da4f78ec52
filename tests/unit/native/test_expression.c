#include <dwarf.h>

#include "native/dwarf/expression.h"
#include "unit.h"

static enum pv_step_result evaluate(const struct pv_dwarf_op *operations, size_t count,
                                    uint64_t *result)
{
    struct pv_registers registers = {0};
    pv_registers_set(&registers, PV_REGISTER_SP, 1000);
    struct pv_stack_copy stack = {0};
    struct pv_stack_reader reader = {.stack = &stack};
    struct pv_frame_state frame = {&registers, &reader, 0};
    return pv_expression_evaluate(operations, count, &frame, result);
}

#define EVALUATE(result, ...)                                                                      \
    evaluate((struct pv_dwarf_op[]){__VA_ARGS__}, PV_COUNT(((struct pv_dwarf_op[]){__VA_ARGS__})), \
             result)

UNIT_TEST(test_expression_takes_its_operands_in_order_and_branches)
{
    uint64_t result = 0;
    enum pv_step_result step = EVALUATE(
        &result, {DW_OP_constu, 0, 24}, {DW_OP_bregx, PV_REGISTER_SP, 8}, {DW_OP_swap, 0, 0},
        {DW_OP_minus, 0, 0}, {DW_OP_dup, 0, 0}, {DW_OP_bra, 0, 7}, {DW_OP_neg, 0, 0});
    ck_assert_int_eq(step, PV_STEP_DONE);
    ck_assert_uint_eq(result, 984);
}

UNIT_TEST(test_expression_that_cannot_finish_says_why)
{
    uint64_t result;
    enum pv_step_result step = EVALUATE(&result, {DW_OP_skip, 0, 0});
    ck_assert_int_eq(step, PV_STEP_INVALID);
    step = EVALUATE(&result, {DW_OP_constu, 0, 1}, {DW_OP_skip, 0, 0});
    ck_assert_int_eq(step, PV_STEP_INVALID);
    step = EVALUATE(&result, {DW_OP_plus, 0, 0});
    ck_assert_int_eq(step, PV_STEP_INVALID);
    step = EVALUATE(&result, {DW_OP_bregx, PV_REGISTER_FP, 0});
    ck_assert_int_eq(step, PV_STEP_NEEDS_REGISTER);
    step = EVALUATE(&result, {DW_OP_constu, 0, 8}, {DW_OP_deref, 0, 0});
    ck_assert_int_eq(step, PV_STEP_UNREADABLE);
}
