/* Finds the one entry of a module's CFI that covers an address, without loading the rest.
 *
 * .eh_frame is searched on disk through .eh_frame_hdr, so the size of a library does not matter.
 * A table without such an index, as .debug_frame is, is loaded and indexed if it is small. */
#pragma once

#include "native/module_internal.h"

struct pv_fde_range {
    uint64_t start, offset;
};

/* An .eh_frame or .debug_frame section. */
struct pv_fde_table {
    bool is_debug_frame;
    uint64_t address;
    const struct pv_elf *elf; /* if it is read in place; otherwise these hold it: */
    uint8_t *bytes;
    size_t size;
    PV_ARRAY(struct pv_fde_range) index;
};

/* All zeros is a finder that has read nothing yet. */
struct pv_fde_finder {
    bool tried_eh_frame, tried_debug_frame;
    uint64_t header_address, header_count; /* of .eh_frame_hdr, and of the entries in it */
    struct pv_fde_table eh_frame, debug_frame;
};

/* All zeros is empty. */
struct pv_fde {
    uint64_t start, end;
    bool has_instructions; /* an assembler's bare .cfi_startproc gives none */

    /* A section of just the CIE and the FDE, and the address at which their pointers are right. */
    bool is_debug_frame;
    PV_ARRAY(uint8_t) section;
    uint64_t section_address;
};

bool pv_fde_find(struct pv_fde_finder *finder, const struct pv_module *module, uint64_t address,
                 struct pv_fde *fde);

void pv_fde_release(struct pv_fde *fde);
void pv_fde_finder_release(struct pv_fde_finder *finder);
