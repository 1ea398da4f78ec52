/* Takes one FDE and its CIE out of a table. */
#pragma once

#include "native/dwarf/fde.h"

/* False for a CIE, and for an entry that is damaged or of a kind that no linker makes. */
bool pv_fde_entry_read(const struct pv_fde_table *table, uint64_t offset, struct pv_fde *fde);

/* Where the entry after the one at `offset` starts, or 0 at the end. */
uint64_t pv_fde_entry_next(const struct pv_fde_table *table, uint64_t offset);
