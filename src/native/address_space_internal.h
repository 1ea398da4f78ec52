/* The unwinder's interface to an address space.
 *
 * An unwind looks up regions in the cached mappings without checking them, and then revalidates all
 * that it used. So one read of the process checks every library on a stack. */
#pragma once

#include "native/address_space.h"
#include "native/regions.h"

/* NULL if no code is known to be there. Valid until pv_address_space_revalidate(). */
const struct pv_region *pv_address_space_region(struct pv_address_space *space, pv_address address);

/* Checks the regions that were looked up. True if the mappings were read again or a module was
 * replaced, and then the unwind must be repeated. `is_stuck` says that it ended at an unknown
 * address. */
bool pv_address_space_revalidate(struct pv_address_space *space, bool is_stuck);

/* The first attempt may find the mappings stale, and the second that a library has just been
 * replaced. */
#define PV_ADDRESS_SPACE_ATTEMPTS 3

typedef PV_ARRAY(const struct pv_unwind_hook *) pv_unwind_hooks;
const pv_unwind_hooks *pv_address_space_hooks(const struct pv_address_space *space);

const struct pv_unwind_hints *pv_address_space_hints(const struct pv_address_space *space);
