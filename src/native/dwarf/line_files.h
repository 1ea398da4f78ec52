/* Finds a file in the header of a DWARF line table.
 *
 * libdw would spell out the path of every file, which a small table can make take gigabytes. */
#pragma once

#include "native/dwarf/line_program.h"

struct pv_line_strings {
    struct pv_cursor general, of_lines; /* .debug_str and .debug_line_str */
    const char *unit_folder;            /* may be NULL */
};

/* Each is cut at a limit. The folder may be empty. */
struct pv_line_file {
    struct pv_cursor folder, name;
};

bool pv_line_file_find(const struct pv_line_program *program, const struct pv_line_strings *strings,
                       uint64_t number, struct pv_line_file *file);
