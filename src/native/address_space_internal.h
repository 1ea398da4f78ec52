/* The inside of a space, for the unwinder.
 *
 * A walk looks up regions as they were last seen, and then asks whether they were right. So one
 * read of the process checks all the libraries on a stack. */
#pragma once

#include "native/address_space.h"
#include "native/regions.h"

/* NULL if no code is known to be there. Valid until pv_address_space_revalidate(). */
const struct pv_region *pv_address_space_region(struct pv_address_space *space, pv_address address);

/* Checks the regions that were looked up. True if they were out of date and have been renewed,
 * so that the walk should be made again. `is_stuck` says that it ended at an unknown address. */
bool pv_address_space_revalidate(struct pv_address_space *space, bool is_stuck);

/* The first walk may find the map old, and the second that a library has just been replaced. */
#define PV_ADDRESS_SPACE_ATTEMPTS 3

const struct pv_unwind_hints *pv_address_space_hints(const struct pv_address_space *space);
