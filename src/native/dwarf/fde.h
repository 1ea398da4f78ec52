/* Finds the FDE (frame description entry) that covers an address, without loading the rest of a
 * module's CFI.
 *
 * libdw would load all of .eh_frame into memory, so the search is hand-written. It is a binary
 * search of .eh_frame_hdr in the file, and the size of a library does not matter. A section without
 * that index, such as .debug_frame, is loaded and indexed if it is small. */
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

/* One module's CFI sections, opened on first use. All zeros is ready. */
struct pv_fde_finder {
    bool tried_eh_frame, tried_debug_frame;
    uint64_t header_address, header_count; /* of .eh_frame_hdr, and of the entries in it */
    struct pv_fde_table eh_frame, debug_frame;
};

/* All zeros is empty. */
struct pv_fde {
    uint64_t start, end;
    bool has_instructions; /* an assembler's bare .cfi_startproc gives none */

    /* A section of just the CIE and the FDE, for libdw, and the address that it must have for their
     * pc-relative pointers to be right. */
    bool is_debug_frame;
    PV_ARRAY(uint8_t) section;
    uint64_t section_address;
};

/* Tries .eh_frame, and then .debug_frame in the module or its debug file. False if neither has a
 * valid FDE for the address. Release `fde` either way. */
bool pv_fde_find(struct pv_fde_finder *finder, const struct pv_module *module, uint64_t address,
                 struct pv_fde *fde);

void pv_fde_release(struct pv_fde *fde);
void pv_fde_finder_release(struct pv_fde_finder *finder);
