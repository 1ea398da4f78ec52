#include "native/dwarf/line_program.h"

#include <dwarf.h>

#include "native/dwarf/leb128.h"

enum {
    ROWS_PER_BOOKMARK = 256,
    LAST_OPCODE = 255,
};

enum event {
    EVENT_NONE,
    EVENT_ROW,
    EVENT_SEQUENCE_END,
    EVENT_STOP,
};

static const struct pv_line_row first_row = {.file = 1, .line = 1};

static enum event run_extended(struct pv_cursor *code, struct pv_line_row *row)
{
    uint64_t size = pv_leb128_read(code, false);
    struct pv_cursor operation = pv_cursor_over(code->next, size);
    uint8_t opcode;
    if (!pv_cursor_skip(code, size) || !PV_CURSOR_GET(&operation, &opcode))
        return EVENT_STOP;
    if (opcode == DW_LNE_set_address && !PV_CURSOR_GET(&operation, &row->address))
        return EVENT_STOP;
    return opcode == DW_LNE_end_sequence ? EVENT_SEQUENCE_END : EVENT_NONE;
}

static uint64_t advance_of(const struct pv_line_program *program, unsigned special)
{
    return (special - program->first_special) / program->line_range * program->address_step;
}

static enum event run_standard(const struct pv_line_program *program, uint8_t opcode,
                               struct pv_cursor *code, struct pv_line_row *row)
{
    uint16_t distance = 0;
    uint8_t operands = 0;
    switch (opcode) {
    case DW_LNS_copy:
        return EVENT_ROW;
    case DW_LNS_advance_pc:
        row->address += pv_leb128_read(code, false) * program->address_step;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)pv_leb128_read(code, true);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)pv_leb128_read(code, false);
        break;
    case DW_LNS_const_add_pc:
        row->address += advance_of(program, LAST_OPCODE);
        break;
    case DW_LNS_fixed_advance_pc:
        PV_CURSOR_GET(code, &distance);
        row->address += distance;
        break;
    default:
        PV_CURSOR_GET_AT(program->operand_counts, opcode - 1U, &operands);
        while (operands-- > 0)
            pv_leb128_read(code, false);
    }
    return EVENT_NONE;
}

static enum event next_event(const struct pv_line_program *program, struct pv_cursor *code,
                             struct pv_line_row *row)
{
    for (uint8_t opcode; PV_CURSOR_GET(code, &opcode);) {
        if (opcode >= program->first_special) {
            int step = program->line_base + (opcode - program->first_special) % program->line_range;
            row->address += advance_of(program, opcode);
            row->line += (uint32_t)step;
            return EVENT_ROW;
        }
        enum event event =
            opcode ? run_standard(program, opcode, code, row) : run_extended(code, row);
        if (event != EVENT_NONE)
            return event;
    }
    return EVENT_STOP;
}

static int compare_bookmarks(const void *a, const void *b)
{
    return PV_COMPARE(((const struct pv_line_bookmark *)a)->row.address,
                      ((const struct pv_line_bookmark *)b)->row.address);
}

/* False at the end of the program. */
static bool mark_sequence(struct pv_line_program *program, struct pv_cursor *code)
{
    struct pv_line_row row = first_row;
    struct pv_line_bookmark open = {0};
    bool is_discarded = false;
    for (size_t count = 0;; count++) {
        enum event event = next_event(program, code, &row);
        if (event == EVENT_STOP)
            return false;
        /* Linkers move discarded functions to address 0 or 1. */
        is_discarded |= count == 0 && row.address <= 1;
        if (event == EVENT_ROW && count % ROWS_PER_BOOKMARK != 0)
            continue;
        open.end = row.address;
        if (count > 0 && !is_discarded && open.row.address < open.end)
            PV_PUSH(&program->bookmarks, open);
        if (event == EVENT_SEQUENCE_END)
            return true;
        open = (struct pv_line_bookmark){row, 0, (uint32_t)(program->code.left - code->left)};
    }
}

static bool read_header(struct pv_line_program *program, struct pv_cursor table)
{
    struct pv_cursor header = table;
    uint16_t version;
    uint32_t length;
    if (!pv_cursor_skip(&header, sizeof(length)) || !PV_CURSOR_GET(&header, &version) ||
        !pv_cursor_skip(&header, version >= 5 ? 2 : 0) || /* sizes of addresses and selectors */
        !PV_CURSOR_GET(&header, &length))
        return false;
    program->code = header;
    if (!pv_cursor_skip(&program->code, length) ||
        !PV_CURSOR_GET(&header, &program->address_step) ||
        !pv_cursor_skip(&header, version >= 4 ? 2 : 1) || /* for VLIW, and for breakpoints */
        !PV_CURSOR_GET(&header, &program->line_base) ||
        !PV_CURSOR_GET(&header, &program->line_range) ||
        !PV_CURSOR_GET(&header, &program->first_special))
        return false;
    program->operand_counts = header;
    program->version = version;
    if (pv_cursor_skip(&header, program->first_special - 1U) && header.left > program->code.left)
        program->lists = pv_cursor_over(header.next, header.left - program->code.left);
    return program->line_range > 0 && program->first_special > 0;
}

bool pv_line_program_read(struct pv_line_program *program, struct pv_cursor table)
{
    if (!read_header(program, table))
        return false;
    for (struct pv_cursor code = program->code; mark_sequence(program, &code);) {
    }
    PV_SORT(&program->bookmarks, compare_bookmarks);
    return true;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct pv_line_bookmark *bookmark = item;
    return (address >= bookmark->end) - (address < bookmark->row.address);
}

bool pv_line_program_find(const struct pv_line_program *program, uint64_t address,
                          struct pv_line_row *row)
{
    if (program->bookmarks.count == 0)
        return false;
    const struct pv_line_bookmark *bookmark =
        bsearch(&address, program->bookmarks.items, program->bookmarks.count, sizeof(*bookmark),
                compare_address);
    struct pv_cursor code = program->code;
    if (!bookmark || !pv_cursor_skip(&code, bookmark->offset))
        return false;
    struct pv_line_row next = *row = bookmark->row;
    while (next_event(program, &code, &next) == EVENT_ROW && next.address <= address)
        *row = next;
    return true;
}

void pv_line_program_release(struct pv_line_program *program)
{
    PV_ARRAY_RELEASE(&program->bookmarks);
}
