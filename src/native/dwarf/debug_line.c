#include "native/dwarf/debug_line.h"

#include <dwarf.h>

#include "native/dwarf/leb128.h"

enum {
    ROWS_PER_CHECKPOINT = 256,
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

static uint64_t advance_of(const struct pv_debug_line *program, unsigned special)
{
    return (special - program->first_special) / program->line_range * program->address_step;
}

static enum event run_standard(const struct pv_debug_line *program, uint8_t opcode,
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

static enum event next_event(const struct pv_debug_line *program, struct pv_cursor *code,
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

static int compare_checkpoints(const void *a, const void *b)
{
    return PV_COMPARE(((const struct pv_line_checkpoint *)a)->row.address,
                      ((const struct pv_line_checkpoint *)b)->row.address);
}

/* False at the end of the program. */
static bool mark_sequence(struct pv_debug_line *program, struct pv_cursor *code)
{
    struct pv_line_row row = first_row;
    struct pv_line_checkpoint open = {0};
    bool is_discarded = false;
    for (size_t count = 0;; count++) {
        enum event event = next_event(program, code, &row);
        if (event == EVENT_STOP)
            return false;
        /* Linkers move discarded functions to address 0 or 1. */
        is_discarded |= count == 0 && row.address <= 1;
        if (event == EVENT_ROW && count % ROWS_PER_CHECKPOINT != 0)
            continue;
        open.end = row.address;
        if (count > 0 && !is_discarded && open.row.address < open.end)
            PV_PUSH(&program->checkpoints, open);
        if (event == EVENT_SEQUENCE_END)
            return true;
        open = (struct pv_line_checkpoint){row, 0, (uint32_t)(program->code.left - code->left)};
    }
}

static bool read_header(struct pv_debug_line *program, struct pv_cursor table)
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

bool pv_debug_line_read(struct pv_debug_line *program, struct pv_cursor table)
{
    if (!read_header(program, table))
        return false;
    for (struct pv_cursor code = program->code; mark_sequence(program, &code);) {
    }
    PV_SORT(&program->checkpoints, compare_checkpoints);
    return true;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct pv_line_checkpoint *checkpoint = item;
    return (address >= checkpoint->end) - (address < checkpoint->row.address);
}

bool pv_debug_line_find(const struct pv_debug_line *program, uint64_t address,
                        struct pv_line_row *row)
{
    if (program->checkpoints.count == 0)
        return false;
    const struct pv_line_checkpoint *checkpoint =
        bsearch(&address, program->checkpoints.items, program->checkpoints.count,
                sizeof(*checkpoint), compare_address);
    struct pv_cursor code = program->code;
    if (!checkpoint || !pv_cursor_skip(&code, checkpoint->offset))
        return false;
    struct pv_line_row next = *row = checkpoint->row;
    while (next_event(program, &code, &next) == EVENT_ROW && next.address <= address)
        *row = next;
    return true;
}

void pv_debug_line_release(struct pv_debug_line *program)
{
    PV_ARRAY_RELEASE(&program->checkpoints);
}

enum {
    LISTS_LIMIT = 4 << 20, /* they are walked at each lookup; a unit has some hundred files */
    PART_LIMIT = 4096,     /* of a path */
};

struct entry {
    struct pv_cursor path;
    uint64_t directory;
};

static struct pv_cursor string_at(struct pv_cursor strings, uint64_t offset)
{
    struct pv_cursor string = {0};
    if (pv_cursor_skip(&strings, offset)) {
        strings.left = PV_MIN(strings.left, (size_t)PART_LIMIT);
        pv_cursor_until(&strings, '\0', &string);
    }
    return string;
}

/* Up to DWARF 4, a list ends with an empty name, and counts from 1. */
static struct entry take_old_list(struct pv_cursor *lists, bool is_of_files, uint64_t wanted)
{
    struct entry entry = {0}, found = {0};
    for (uint64_t number = 1; pv_cursor_until(lists, '\0', &entry.path) && entry.path.left;
         number++) {
        if (is_of_files) {
            entry.directory = pv_leb128_read(lists, false);
            pv_leb128_read(lists, false); /* its time */
            pv_leb128_read(lists, false); /* its size */
        }
        if (number == wanted)
            found = (struct entry){string_at(entry.path, 0), entry.directory};
    }
    return found;
}

static bool take_value(struct pv_cursor *lists, uint64_t form,
                       const struct pv_line_strings *strings, struct pv_cursor *text,
                       uint64_t *number)
{
    switch (form) {
    case DW_FORM_string:
        return pv_cursor_until(lists, '\0', text);
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        *text = form == DW_FORM_strp ? strings->general : strings->of_lines;
        return pv_cursor_read(lists, number, sizeof(uint32_t));
    case DW_FORM_udata:
        *number = pv_leb128_read(lists, false);
        return true;
    case DW_FORM_data1:
        return pv_cursor_read(lists, number, sizeof(uint8_t));
    case DW_FORM_data2:
        return pv_cursor_read(lists, number, sizeof(uint16_t));
    case DW_FORM_data4:
        return pv_cursor_read(lists, number, sizeof(uint32_t));
    case DW_FORM_data8:
        return pv_cursor_read(lists, number, sizeof(uint64_t));
    case DW_FORM_data16:
        return pv_cursor_skip(lists, 2 * sizeof(uint64_t));
    case DW_FORM_block:
        return pv_cursor_skip(lists, pv_leb128_read(lists, false));
    default:
        return false;
    }
}

/* From DWARF 5, a list says what its entries hold, and counts from 0. Damage ends all lists. */
static struct entry take_list(struct pv_cursor *lists, const struct pv_line_strings *strings,
                              uint64_t wanted)
{
    uint8_t field_count = 0;
    PV_CURSOR_GET(lists, &field_count);
    struct pv_cursor fields = *lists;
    for (int i = 0; i < 2 * field_count; i++)
        pv_leb128_read(lists, false);
    struct entry found = {0};
    uint64_t count = pv_leb128_read(lists, false);
    for (uint64_t number = 0; number < count && field_count && lists->left; number++) {
        struct pv_cursor rest = fields;
        for (int i = 0; i < field_count; i++) {
            uint64_t content = pv_leb128_read(&rest, false), value = 0;
            struct pv_cursor text = {0};
            if (!take_value(lists, pv_leb128_read(&rest, false), strings, &text, &value))
                lists->left = 0;
            else if (number == wanted && content == DW_LNCT_path)
                found.path = string_at(text, value);
            else if (number == wanted && content == DW_LNCT_directory_index)
                found.directory = value;
        }
    }
    return found;
}

static struct entry take_either_list(const struct pv_debug_line *program, struct pv_cursor *lists,
                                     const struct pv_line_strings *strings, bool is_of_files,
                                     uint64_t wanted)
{
    return program->version >= 5 ? take_list(lists, strings, wanted)
                                 : take_old_list(lists, is_of_files, wanted);
}

bool pv_debug_line_find_file(const struct pv_debug_line *program,
                             const struct pv_line_strings *strings, uint64_t number,
                             struct pv_line_file *file)
{
    struct pv_cursor directories = program->lists, files = directories;
    if (directories.left > LISTS_LIMIT)
        return false;
    take_either_list(program, &files, strings, false, UINT64_MAX);
    struct entry entry = take_either_list(program, &files, strings, true, number);
    *file = (struct pv_line_file){.name = entry.path};
    if (!entry.path.left || *entry.path.next == '/')
        return entry.path.left;
    const char *own = strings->unit_directory ?: "";
    file->directory =
        program->version < 5 && entry.directory == 0
            ? pv_cursor_over(own, strnlen(own, PART_LIMIT))
            : take_either_list(program, &directories, strings, false, entry.directory).path;
    return true;
}
