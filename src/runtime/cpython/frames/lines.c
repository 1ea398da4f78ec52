#include "runtime/cpython/frames/lines.h"

enum {
    CODE_UNIT = 2,
    NO_LINE_DELTA = -128, /* in 3.10 */
};

/* The kinds of entry in a location table. Those below the first have one byte of columns. */
enum {
    LOCATION_SAME_LINE =
        10, /* this and the next two add 0, 1 or 2, and have two bytes of columns */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
};

static void add_range(struct pv_line_table *table, int64_t end, int64_t line)
{
    struct pv_line_range range = {(int32_t)PV_MIN(end, INT32_MAX), (int32_t)line};
    if (line < 0 || line > INT32_MAX)
        range.line = 0;
    if (table->ranges.count && table->ranges.items[table->ranges.count - 1].line == range.line)
        table->ranges.count--;
    PV_PUSH(&table->ranges, range);
}

/* Pairs of a step in the bytecode, then the change of line that takes effect there. */
static void decode_lnotab(struct pv_line_table *table, struct pv_cursor bytes, bool is_signed)
{
    int64_t end = 0;
    int64_t line = table->first_line;
    for (uint8_t pair[2]; PV_CURSOR_GET(&bytes, &pair);) {
        end += pair[0];
        if (pair[0])
            add_range(table, end, line);
        line += is_signed ? (int8_t)pair[1] : pair[1];
    }
    add_range(table, INT32_MAX, line);
}

/* Pairs of a range's size and the change of line that it starts with. */
static void decode_ranges(struct pv_line_table *table, struct pv_cursor bytes)
{
    int64_t end = 0;
    int64_t line = table->first_line;
    for (uint8_t pair[2]; PV_CURSOR_GET(&bytes, &pair);) {
        bool has_line = (int8_t)pair[1] != NO_LINE_DELTA;
        end += pair[0];
        line += has_line ? (int8_t)pair[1] : 0;
        if (pair[0])
            add_range(table, end, has_line ? line : 0);
    }
}

/* Six bits a byte, the lowest first, and bit 6 if more follow. The sign is in bit 0. */
static bool read_signed_varint(struct pv_cursor *bytes, int64_t *value)
{
    uint64_t bits = 0;
    uint8_t byte;
    for (unsigned shift = 0; shift < 36 && PV_CURSOR_GET(bytes, &byte); shift += 6) {
        bits |= (uint64_t)(byte & 63) << shift;
        if (!(byte & 64)) {
            *value = bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
            return true;
        }
    }
    return false;
}

/* Only the first byte of an entry has its top bit set, so columns can be skipped unread. */
static void decode_locations(struct pv_line_table *table, struct pv_cursor bytes)
{
    int64_t end = 0;
    int64_t line = table->first_line;
    for (uint8_t first; PV_CURSOR_GET(&bytes, &first);) {
        if (!(first & 0x80))
            continue;
        unsigned kind = first >> 3 & 15;
        int64_t delta = 0;
        if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG) {
            if (!read_signed_varint(&bytes, &delta))
                return;
        } else if (kind >= LOCATION_SAME_LINE && kind != LOCATION_NONE) {
            delta = kind - LOCATION_SAME_LINE;
        }
        line += delta;
        end += ((first & 7) + 1) * CODE_UNIT;
        add_range(table, end, kind == LOCATION_NONE ? 0 : line);
    }
}

void pv_lines_decode(struct pv_line_table *table, enum pv_line_format format,
                     struct pv_cursor bytes, int32_t first_line)
{
    table->ranges.count = 0;
    table->first_line = first_line;
    if (format == PV_LINES_LOCATIONS)
        decode_locations(table, bytes);
    else if (format == PV_LINES_RANGES)
        decode_ranges(table, bytes);
    else
        decode_lnotab(table, bytes, format == PV_LINES_LNOTAB);
}

int32_t pv_lines_find(const struct pv_line_table *table, int32_t offset)
{
    if (offset < 0)
        return table->first_line;
    size_t low = PV_COUNT_UP_TO(&table->ranges, end, offset);
    return low < table->ranges.count ? table->ranges.items[low].line : 0;
}

void pv_line_table_release(struct pv_line_table *table)
{
    PV_ARRAY_RELEASE(&table->ranges);
}
