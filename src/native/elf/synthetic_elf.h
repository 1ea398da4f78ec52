/* Builds a small ELF file in memory from chosen sections. libdw is only ever given one of these.
 *
 * Given a real file, libdw would read and decompress every debug section whatever its size, and
 * would open paths that the file names, outside the target's root. */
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

/* Allocates the file, and points each section's `bytes` into it. */
void pv_synthetic_elf_lay_out(struct pv_synthetic_elf *synthetic, uint16_t machine,
                              struct pv_synthetic_elf_section *sections, size_t count);

/* Call it once the sections are filled. `synthetic` owns the handle, which is NULL on failure. */
Elf *pv_synthetic_elf_open(struct pv_synthetic_elf *synthetic);

void pv_synthetic_elf_release(struct pv_synthetic_elf *synthetic);
