/* A process that has loaded an ELF file, for the targets that name and unwind its code.
 *
 * An input is a head, the file, and then perhaps one more that is found whichever is sought: a
 * debug file, or the C file of a Cython module. */
#pragma once

#include "found_file.h"
#include "native/address_space.h"
#include "target/core/core.h"

enum {
    FUZZ_LIBRARY_START = 0x100000,
    FUZZ_LOOSE_START = 0x200000, /* the same bytes again, as code outside any file */
    FUZZ_LIBRARY_ADDRESSES = 24, /* that are tried */
};

struct fuzz_library_head {
    uint16_t first; /* the offset of the first address to try */
    uint8_t stride;
    uint8_t is_deleted : 1; /* so it has to be copied from memory */
    uint8_t is_runtime : 1; /* so what lacks CFI in it counts as generated */
    uint8_t framing : 2;
    uint32_t known_registers;
    uint16_t stack[28];
};

struct fuzz_library {
    struct fuzz_library_head head;
    struct fuzz_found_file companion;
    struct pv_core *core;
    struct pv_process *process;
    struct pv_modules *modules;
    struct pv_address_space *space;
};

void fuzz_library_load(struct fuzz_library *library, struct pv_cursor input);
void fuzz_library_release(struct fuzz_library *library);

static inline pv_address fuzz_library_address(const struct fuzz_library *library, unsigned index)
{
    return FUZZ_LIBRARY_START + library->head.first + index * library->head.stride;
}
