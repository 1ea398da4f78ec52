/* The executable mappings of a process, as one reading showed them. */
#pragma once

#include "native/module_internal.h"

struct pv_region {
    struct pv_mapping mapping;
    struct pv_module *module; /* NULL for code outside any ELF file */
    uint64_t bias;            /* an address in the process less that in the module */

    pv_address header; /* where the file's first byte is mapped, or 0 */
    bool is_bound;     /* `module` has been sought */
    bool is_permanent; /* it stays until the next exec */
    uint64_t used_in_tick;
};

/* All zeros is empty. It holds its modules. */
struct pv_regions {
    PV_ARRAY(struct pv_region) list; /* in order of address */
    struct pv_text paths;
};

/* Fills empty `regions`, and takes the paths from `mappings`. */
void pv_regions_list(struct pv_regions *regions, struct pv_mappings *mappings,
                     const struct pv_process *process);

/* Moves over the modules of the regions that have not changed. True if any region is new. */
bool pv_regions_inherit(struct pv_regions *fresh, struct pv_regions *old);

/* NULL if there is none. */
struct pv_region *pv_regions_find(const struct pv_regions *regions, pv_address address);

void pv_regions_release(struct pv_regions *regions);
