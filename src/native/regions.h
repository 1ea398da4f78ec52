/* A process's executable mappings, from one reading of /proc/PID/maps, each with its module and
 * load bias. */
#pragma once

#include "native/module_internal.h"

struct pv_region {
    struct pv_mapping mapping;
    struct pv_module *module; /* NULL for code outside any ELF file */
    uint64_t bias;            /* an address in the process less that in the module */

    pv_address header; /* where the file's first byte is mapped, or 0 */
    bool is_bound;     /* `module` has been looked up, even if none was found */
    bool is_permanent; /* the executable or the vDSO, which stays until exec */
    uint64_t used_in_tick;
};

/* All zeros is empty. It has a reference to each of its modules. */
struct pv_regions {
    PV_ARRAY(struct pv_region) list; /* in order of address */
    struct pv_text paths;
};

/* Fills empty `regions`, and takes ownership of the paths in `mappings`. */
void pv_regions_list(struct pv_regions *regions, struct pv_mappings *mappings,
                     const struct pv_process *process);

/* Moves the modules of unchanged regions from `old` to `fresh`. True if any region is new. */
bool pv_regions_inherit(struct pv_regions *fresh, struct pv_regions *old);

/* NULL if there is none. */
struct pv_region *pv_regions_find(const struct pv_regions *regions, pv_address address);

void pv_regions_release(struct pv_regions *regions);
