/* A small ELF file made in memory of chosen sections, which is all that libdw is ever shown.
 *
 * Given a real file, libdw would read and expand every debug section whatever its size, and open
 * paths that the file names, outside the target's root. */
#pragma once

#include <libelf.h>
#include <stdint.h>

struct pv_excerpt_section {
    const char *name;
    uint64_t address;
    size_t size;
    uint8_t *bytes; /* the result: room for the caller to fill */
};

/* All zeros is empty. */
struct pv_excerpt {
    uint8_t *bytes;
    size_t size;
    Elf *elf;
};

void pv_excerpt_lay_out(struct pv_excerpt *excerpt, uint16_t machine,
                        struct pv_excerpt_section *sections, size_t count);

/* Once the sections are filled. The handle belongs to the excerpt, and is NULL on failure. */
Elf *pv_excerpt_open(struct pv_excerpt *excerpt);

void pv_excerpt_release(struct pv_excerpt *excerpt);
