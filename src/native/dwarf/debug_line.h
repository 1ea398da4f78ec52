/* Reads one unit's line table in .debug_line: the line at an address, and the paths of its files.
 *
 * It is hand-written because libdw cannot bound its memory here. libdw keeps every row, at more
 * than ten times the table's size, and builds the full path of every file, which a small hostile
 * table can make take gigabytes. This keeps a checkpoint every few hundred rows, reruns the line
 * program from the nearest one, and looks up one file at a time. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

struct pv_line_row {
    uint64_t address;
    uint32_t file, line;
};

struct pv_line_checkpoint {
    struct pv_line_row row;
    uint64_t end;    /* of the addresses that follow from here */
    uint32_t offset; /* in the program, after the row */
};

/* All zeros has no rows. */
struct pv_debug_line {
    uint16_t version;
    struct pv_cursor lists; /* the header's directories and file names */
    struct pv_cursor operand_counts, code;
    uint8_t address_step, line_range, first_special;
    int8_t line_base;
    PV_ARRAY(struct pv_line_checkpoint) checkpoints; /* in order of address */
};

/* `table` is one unit's part of .debug_line, and must outlive `program`. False if its header is
 * corrupt. */
bool pv_debug_line_read(struct pv_debug_line *program, struct pv_cursor table);

/* False if no row covers the address. */
bool pv_debug_line_find(const struct pv_debug_line *program, uint64_t address,
                        struct pv_line_row *row);

void pv_debug_line_release(struct pv_debug_line *program);

struct pv_line_strings {
    struct pv_cursor general, of_lines; /* .debug_str and .debug_line_str */
    const char *unit_directory;         /* may be NULL */
};

/* Both point into the sections, and are cut at a limit. The directory may be empty. */
struct pv_line_file {
    struct pv_cursor directory, name;
};

/* `number` is a row's `file`, or a DW_AT_call_file. False if the table has no such file. */
bool pv_debug_line_find_file(const struct pv_debug_line *program,
                             const struct pv_line_strings *strings, uint64_t number,
                             struct pv_line_file *file);
