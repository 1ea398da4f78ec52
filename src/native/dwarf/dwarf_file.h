/* Loads the DWARF that functions and lines need, and no more, for libdw.
 *
 * The two largest sections are read a page at a time unless they are compressed. libdw sees zeros
 * in a page that has not been asked for, and no memory is spent on it. */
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

/* `elf` must outlive `file`. Each unit's own entry is there from the start. */
void pv_dwarf_file_load(struct pv_dwarf_file *file, const struct pv_elf *elf);
void pv_dwarf_file_release(struct pv_dwarf_file *file);

/* Reads the unit, of entries or of lines, that starts at `offset`. Returns its size, or 0. */
size_t pv_dwarf_section_need_unit(struct pv_dwarf_section *section, uint64_t offset);

/* Reads enough for the one entry at `offset`. */
void pv_dwarf_section_need_entry(struct pv_dwarf_section *section, uint64_t offset);
