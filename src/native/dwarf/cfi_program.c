#include "native/dwarf/cfi_program.h"

#include <dwarf.h>

enum {
    REGISTER_LIMIT = 256,   /* x86-64 and aarch64 number theirs to about 150 */
    REMEMBERED_LIMIT = 256, /* compilers remember one state at a time */
    PRIMARY_MASK = 0xc0,    /* three instructions have a first operand in the rest of their code */
};

/* A letter for each: a register, a number, a block, or that many bytes. NULL if it is refused. */
static const char *operands_of(uint8_t code)
{
    switch (code & PRIMARY_MASK ?: code) {
    case DW_CFA_nop:
    case DW_CFA_advance_loc:
    case DW_CFA_restore:
    case DW_CFA_remember_state:
    case DW_CFA_restore_state:
    case DW_CFA_GNU_window_save:
        return "";
    case DW_CFA_advance_loc1:
        return "1";
    case DW_CFA_advance_loc2:
        return "2";
    case DW_CFA_advance_loc4:
        return "4";
    case DW_CFA_offset:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_GNU_args_size:
        return "n";
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_def_cfa_register:
        return "r";
    case DW_CFA_register:
        return "rr";
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_GNU_negative_offset_extended:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        return "rn";
    case DW_CFA_def_cfa_expression:
        return "b";
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        return "rb";
    default:
        return NULL;
    }
}

static bool pass_operand(struct pv_cursor *program, char kind)
{
    uint64_t number;
    switch (kind) {
    case 'r':
        return pv_cursor_varint(program, &number) && number < REGISTER_LIMIT;
    case 'n':
        return pv_cursor_varint(program, &number);
    case 'b':
        return pv_cursor_varint(program, &number) && pv_cursor_skip(program, number);
    default:
        return pv_cursor_skip(program, (size_t)(kind - '0'));
    }
}

bool pv_cfi_program_is_bounded(struct pv_cursor program)
{
    size_t remembered = 0;
    for (uint8_t code; PV_CURSOR_GET(&program, &code);) {
        remembered += code == DW_CFA_remember_state;
        remembered -= code == DW_CFA_restore_state && remembered > 0;
        const char *operands = operands_of(code);
        if (!operands || remembered > REMEMBERED_LIMIT)
            return false;
        for (; *operands; operands++)
            if (!pass_operand(&program, *operands))
                return false;
    }
    return true;
}
