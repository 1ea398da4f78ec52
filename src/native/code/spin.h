/* Tells code that only waits for another thread from code that works. It needs no symbols. */
#pragma once

#include <stdbool.h>

#include "native/module.h"

/* Whether a thread that was interrupted at `address` is giving up its CPU by sched_yield(), or is
 * in a short loop that does so, pauses, or watches the clock. The module remembers the answer. */
bool pv_spin_is_at(struct pv_module *module, uint64_t address);
