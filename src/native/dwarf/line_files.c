#include "native/dwarf/line_files.h"

#include <dwarf.h>

#include "native/dwarf/leb128.h"

enum {
    LISTS_LIMIT = 4 << 20, /* they are walked at each lookup; a unit has some hundred files */
    PART_LIMIT = 4096,     /* of a path */
};

struct entry {
    struct pv_cursor path;
    uint64_t folder;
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
            entry.folder = pv_leb128_read(lists, false);
            pv_leb128_read(lists, false); /* its time */
            pv_leb128_read(lists, false); /* its size */
        }
        if (number == wanted)
            found = (struct entry){string_at(entry.path, 0), entry.folder};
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
                found.folder = value;
        }
    }
    return found;
}

static struct entry take_either_list(const struct pv_line_program *program, struct pv_cursor *lists,
                                     const struct pv_line_strings *strings, bool is_of_files,
                                     uint64_t wanted)
{
    return program->version >= 5 ? take_list(lists, strings, wanted)
                                 : take_old_list(lists, is_of_files, wanted);
}

bool pv_line_file_find(const struct pv_line_program *program, const struct pv_line_strings *strings,
                       uint64_t number, struct pv_line_file *file)
{
    struct pv_cursor folders = program->lists, files = folders;
    if (folders.left > LISTS_LIMIT)
        return false;
    take_either_list(program, &files, strings, false, UINT64_MAX);
    struct entry entry = take_either_list(program, &files, strings, true, number);
    *file = (struct pv_line_file){.name = entry.path};
    if (!entry.path.left || *entry.path.next == '/')
        return entry.path.left;
    const char *own = strings->unit_folder ?: "";
    file->folder = program->version < 5 && entry.folder == 0
                       ? pv_cursor_over(own, strnlen(own, PART_LIMIT))
                       : take_either_list(program, &folders, strings, false, entry.folder).path;
    return true;
}
