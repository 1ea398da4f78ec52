/* Gives the source lines and inlined functions at an address, from a module's DWARF. */
#pragma once

#include "native/dwarf/scopes.h"
#include "native/module_internal.h"

struct pv_debug_info;

struct pv_inline_frame {
    const char *function; /* perhaps mangled; may be NULL */
    const char *file;     /* may be NULL */
    uint32_t line;
};

/* Its text is valid while the source is. */
struct pv_inline_stack {
    const char *directory; /* where relative files start; may be NULL */
    size_t count;
    struct pv_inline_frame frames[PV_INLINE_LIMIT]; /* innermost first */
};

/* Loads the DWARF of `elf`, which is the module's own file or its debug file. NULL if it cannot.
 * `elf` must outlive the source. */
struct pv_debug_info *pv_debug_info_open(const struct pv_module *module, const struct pv_elf *elf);

/* Accepts NULL. */
void pv_debug_info_free(struct pv_debug_info *info);

/* Of the sections that it holds. Accepts NULL. */
size_t pv_debug_info_size(const struct pv_debug_info *info);

void pv_debug_info_find(struct pv_debug_info *info, uint64_t address,
                        struct pv_inline_stack *stack);
