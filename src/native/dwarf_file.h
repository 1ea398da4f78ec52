/* Loads the DWARF sections that functions and lines need, and no others, for libdw. */
#pragma once

#include <elfutils/libdw.h>

#include "native/elf_file.h"
#include "native/excerpt.h"

/* All zeros is empty. */
struct pv_dwarf_file {
    struct pv_excerpt excerpt;
    Dwarf *dwarf; /* NULL if there is none, or it is damaged or too large */
};

void pv_dwarf_file_load(struct pv_dwarf_file *file, const struct pv_elf *elf);
void pv_dwarf_file_release(struct pv_dwarf_file *file);
