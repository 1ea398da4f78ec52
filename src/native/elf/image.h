/* Looks up symbols by name in the ELF files that a process has loaded, to find a runtime's
 * variables. An image is one such file at its load address.
 *
 * Dynamic symbols come from the hash tables in the process's memory, which libelf cannot read. So
 * they need no access to the file, which may be deleted, replaced, or inside a container. */
#pragma once

#include "base/array.h"
#include "native/elf/symbols.h"
#include "target/memory/mappings.h"

struct pv_segment {
    pv_address start, end;
};

#define PV_IMAGE_DATA_SEGMENTS 4

struct pv_image {
    struct pv_process *process;
    const struct pv_mapping *first; /* the mapping of its header */
    pv_address bias;
    pv_address code;                                /* the start of its first executable segment */
    pv_address end;                                 /* of its last segment */
    bool is_executable;                             /* rather than a library */
    struct pv_segment data[PV_IMAGE_DATA_SEGMENTS]; /* writable, .bss included */
    size_t data_count;
    pv_address symbols, strings, gnu_hash, sysv_hash; /* each 0 if there is none */

    /* These save most of a lookup's reads. The first page has a small library's whole table. */
    struct pv_gnu_hash_header gnu_header;
    size_t head_size;
    uint8_t head[PV_PAGE_SIZE];
};

struct pv_images {
    PV_ARRAY(struct pv_image) list;
};

/* Finds the loaded ELF files, the executable first, and not files that are mapped as mere data.
 * The images point into `mappings`. */
void pv_images_find(struct pv_images *images, struct pv_process *process,
                    const struct pv_mappings *mappings);
void pv_images_release(struct pv_images *images);

/* Each returns an address in the process, or 0. The last two open the file, as .symtab and section
 * headers are not loaded. */
pv_address pv_image_dynamic_symbol(const struct pv_image *image, const char *name);
pv_address pv_image_static_symbol(const struct pv_image *image, const char *name);
pv_address pv_image_section(const struct pv_image *image, const char *name);
