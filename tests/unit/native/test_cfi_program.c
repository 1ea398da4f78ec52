#include <dwarf.h>

#include "native/dwarf/cfi_program.h"
#include "unit.h"

#define IS_MODEST(...)                                                                             \
    pv_cfi_program_is_bounded(                                                                     \
        pv_cursor_over((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})))

#define TWO_TO_THE_26 0x80, 0x80, 0x80, 0x20

UNIT_TEST(test_register_with_a_huge_number_is_refused)
{
    ck_assert(IS_MODEST(DW_CFA_undefined, 0xff, 0x01));
    ck_assert(!IS_MODEST(DW_CFA_undefined, 0x80, 0x02));
    ck_assert(!IS_MODEST(DW_CFA_restore_extended, TWO_TO_THE_26));
    ck_assert(!IS_MODEST(DW_CFA_offset + 6, 2, DW_CFA_offset_extended, TWO_TO_THE_26, 1));
    ck_assert(!IS_MODEST(DW_CFA_expression, TWO_TO_THE_26, 1, DW_OP_lit0));
}

UNIT_TEST(test_operands_are_not_taken_for_instructions)
{
    ck_assert(IS_MODEST(DW_CFA_def_cfa_offset, TWO_TO_THE_26));
    ck_assert(IS_MODEST(DW_CFA_advance_loc4, DW_CFA_undefined, 0x80, 0x80, 0x20));
    ck_assert(IS_MODEST(DW_CFA_def_cfa_expression, 5, DW_CFA_undefined, TWO_TO_THE_26));
    ck_assert(!IS_MODEST(DW_CFA_def_cfa_expression, 5, DW_OP_lit0));
}

UNIT_TEST(test_only_states_that_are_remembered_at_once_count)
{
    uint8_t program[2000];
    for (size_t i = 0; i < sizeof(program); i++)
        program[i] = i % 2 ? DW_CFA_restore_state : DW_CFA_remember_state;
    ck_assert(pv_cfi_program_is_bounded(pv_cursor_over(program, sizeof(program))));
    memset(program, DW_CFA_remember_state, sizeof(program));
    ck_assert(pv_cfi_program_is_bounded(pv_cursor_over(program, 256)));
    ck_assert(!pv_cfi_program_is_bounded(pv_cursor_over(program, 257)));
}
