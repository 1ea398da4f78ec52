/* Finds the line of an address by running a unit's DWARF line program.
 *
 * libdw would keep every row of the unit, at more than ten times the program's size. This keeps a
 * bookmark every few hundred rows, and runs the program again from there. */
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
    struct pv_cursor lists; /* of folders and files; see line_files.h */
    struct pv_cursor operand_counts, code;
    uint8_t address_step, line_range, first_special;
    int8_t line_base;
    PV_ARRAY(struct pv_line_checkpoint) checkpoints; /* in order of address */
};

/* `table` is one unit's part of .debug_line, and must outlive the program. */
bool pv_debug_line_read(struct pv_debug_line *program, struct pv_cursor table);

bool pv_debug_line_find(const struct pv_debug_line *program, uint64_t address,
                        struct pv_line_row *row);

void pv_debug_line_release(struct pv_debug_line *program);

struct pv_line_strings {
    struct pv_cursor general, of_lines; /* .debug_str and .debug_line_str */
    const char *unit_directory;         /* may be NULL */
};

/* Each is cut at a limit. The folder may be empty. */
struct pv_line_file {
    struct pv_cursor directory, name;
};

bool pv_debug_line_find_file(const struct pv_debug_line *program,
                             const struct pv_line_strings *strings, uint64_t number,
                             struct pv_line_file *file);
