/* Has libdw run an FDE's instructions up to an address, and keeps the outcome as a rule. */
#pragma once

#include "native/dwarf/fde.h"
#include "native/unwind/rule.h"

/* `rule` must be all zeros. */
bool pv_cfi_rule(const struct pv_fde *fde, uint64_t address, struct pv_rule *rule);
