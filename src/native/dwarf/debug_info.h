/* Finds the source file, line and inlined functions at an address, from a module's DWARF. */
#pragma once

#include "native/dwarf/scopes.h"
#include "native/module_internal.h"

struct pv_debug_info;

struct pv_inline_frame {
    const char *function; /* perhaps mangled; may be NULL */
    const char *file;     /* may be NULL */
    uint32_t line;
};

/* The frames at one address. Their strings are valid until the pv_debug_info is freed. */
struct pv_inline_stack {
    const char *directory; /* DW_AT_comp_dir, for relative paths; may be NULL */
    size_t count;
    struct pv_inline_frame frames[PV_INLINE_LIMIT]; /* innermost first */
};

/* Loads the DWARF of `elf`, which is the module's own file or its debug file, and must outlive the
 * result. NULL if it is missing, corrupt or too large. */
struct pv_debug_info *pv_debug_info_open(const struct pv_module *module, const struct pv_elf *elf);

/* Accepts NULL. */
void pv_debug_info_free(struct pv_debug_info *info);

/* The bytes that it may hold in memory, for the symbolizer's budget. Accepts NULL. */
size_t pv_debug_info_size(const struct pv_debug_info *info);

/* Sets `stack`, whose count is 0 if no compilation unit covers the address. */
void pv_debug_info_find(struct pv_debug_info *info, uint64_t address,
                        struct pv_inline_stack *stack);
