/* Recognises spin-waits from their machine code, without symbols, so that a thread that busy-waits
 * is not taken for one that works. */
#pragma once

#include <stdbool.h>

#include "native/module.h"

/* Whether `address`, relative to the module, is in sched_yield(), or in a short loop that calls it,
 * pauses or reads the cycle counter. The module caches the result. */
bool pv_spin_is_at(struct pv_module *module, uint64_t address);
