/* Classifies the loops that are reachable from an address without a call: spin-waits, or real work.
 * It serves where only a thread's return addresses are known, and not its pc. */
#pragma once

#include <stdbool.h>

#include "native/module.h"

struct pv_loops {
    bool may_spin;    /* a spin-wait (native/code/spin.h) with a pause in it */
    bool may_compute; /* any other loop */
    bool may_return;  /* or the search ran out of budget */
};

/* `address` is relative to the module. The search is limited to about a thousand instructions. */
struct pv_loops pv_loops_from(struct pv_module *module, uint64_t address);
