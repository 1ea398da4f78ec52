/* A small ELF file made in memory of chosen sections, which is all that libdw is ever shown.
 *
 * Given a real file, libdw would read and expand every debug section whatever its size, and open
 * paths that the file names, outside the target's root. */
#pragma once

#include <libelf.h>
#include <stdint.h>

struct pv_synthetic_elf_section {
    const char *name;
    uint64_t address;
    size_t size;
    uint8_t *bytes; /* the result: room for the caller to fill */
};

/* All zeros is empty. */
struct pv_synthetic_elf {
    uint8_t *bytes;
    size_t size;
    Elf *elf;
};

void pv_synthetic_elf_lay_out(struct pv_synthetic_elf *synthetic, uint16_t machine,
                              struct pv_synthetic_elf_section *sections, size_t count);

/* Once the sections are filled. The handle belongs to the excerpt, and is NULL on failure. */
Elf *pv_synthetic_elf_open(struct pv_synthetic_elf *synthetic);

void pv_synthetic_elf_release(struct pv_synthetic_elf *synthetic);
