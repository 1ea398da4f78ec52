/* Turns DWARF call frame information (CFI) into an unwind rule: libdw runs an FDE's instructions up
 * to an address. */
#pragma once

#include "native/dwarf/fde.h"
#include "native/unwind/rule.h"

/* `rule` must be all zeros. False if libdw cannot decode the FDE, and then `rule` may be partly
 * filled. */
bool pv_cfi_rule(const struct pv_fde *fde, uint64_t address, struct pv_rule *rule);
