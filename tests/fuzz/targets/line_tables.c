/* Line tables: CPython's in each format, and DWARF's. An input is a choice, a first line, and the
 * table. */
#include "fuzz.h"
#include "native/dwarf/debug_line.h"
#include "runtime/cpython/frames/lines.h"

static const enum pv_line_format formats[] = {PV_LINES_LNOTAB_UNSIGNED, PV_LINES_LNOTAB,
                                              PV_LINES_RANGES, PV_LINES_LOCATIONS};

static bool decode_python(enum pv_line_format format, int32_t first_line, struct pv_cursor bytes)
{
    PV_AUTO(pv_line_table) table = {0};
    pv_lines_decode(&table, format, bytes, first_line);
    int32_t start = 0;
    PV_EACH (range, &table.ranges) {
        FUZZ_CHECK(range->end > start && range->line >= 0);
        FUZZ_CHECK(pv_lines_find(&table, start) == range->line);
        FUZZ_CHECK(pv_lines_find(&table, range->end - 1) == range->line);
        start = range->end;
    }
    FUZZ_CHECK(pv_lines_find(&table, INT32_MAX) == 0);
    return table.ranges.count > 1;
}

static bool decode_dwarf(int32_t distance, struct pv_cursor bytes)
{
    PV_AUTO(pv_debug_line) program = {0};
    if (!pv_debug_line_read(&program, bytes))
        return false;
    struct pv_line_file file;
    bool has_file = pv_debug_line_find_file(
        &program, &(struct pv_line_strings){bytes, bytes, "/src"}, (uint64_t)distance / 2, &file);
    FUZZ_CHECK(!has_file || !memchr(file.name.next, '\0', file.name.left));
    bool is_found = false;
    struct pv_line_row row;
    PV_EACH (checkpoint, &program.checkpoints) {
        is_found |=
            pv_debug_line_find(&program, checkpoint->row.address + (uint64_t)distance, &row);
        pv_debug_line_find(&program, checkpoint->end - 1, &row);
    }
    return has_file && is_found;
}

bool fuzz_one(struct pv_cursor input)
{
    unsigned choice = fuzz_choose(&input, PV_COUNT(formats) + 1);
    int32_t number = 0;
    PV_CURSOR_GET(&input, &number);
    return choice < PV_COUNT(formats) ? decode_python(formats[choice], number, input)
                                      : decode_dwarf(number, input);
}
