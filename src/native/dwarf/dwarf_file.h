/* Loads for libdw only the DWARF sections that functions and lines need, up to a size limit.
 *
 * .debug_info and .debug_line are loaded on demand, a page at a time, unless they are compressed.
 * Until a page is requested with a pv_dwarf_section_need_ call, libdw sees zeros there and it takes
 * no memory. */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "native/elf/elf_file.h"
#include "native/elf/synthetic_elf.h"

struct pv_dwarf_section {
    const struct pv_elf *elf;
    uint64_t offset; /* in the file */
    uint8_t *bytes;
    size_t size;
    bool *has_page; /* NULL if all were read at the start */
};

/* All zeros is empty. */
struct pv_dwarf_file {
    struct pv_synthetic_elf synthetic;
    struct pv_dwarf_section info, line;
    struct pv_cursor abbreviations, strings, line_strings;
    Dwarf *dwarf; /* NULL if there is none, or it is damaged or too large */
};

/* `elf` must outlive `file`. The root DIE of each unit is loaded at once. On failure `file->dwarf`
 * is NULL. */
void pv_dwarf_file_load(struct pv_dwarf_file *file, const struct pv_elf *elf);
void pv_dwarf_file_release(struct pv_dwarf_file *file);

/* Loads the compilation unit or line table that starts at `offset`. Returns its size, or 0. */
size_t pv_dwarf_section_need_unit(struct pv_dwarf_section *section, uint64_t offset);

/* Loads enough for the one DIE at `offset`. */
void pv_dwarf_section_need_entry(struct pv_dwarf_section *section, uint64_t offset);
