/* Which loops a thread can get to from an address without making a call. */
#pragma once

#include <stdbool.h>

#include "native/module.h"

struct pv_loops {
    bool may_spin;    /* in a waiting loop, as native/code/spin.h knows them, that pauses */
    bool may_compute; /* in one that does not wait */
    bool may_return;  /* also if the code goes on beyond what is followed */
};

/* It follows the code only for some hundreds of instructions. */
struct pv_loops pv_loops_from(struct pv_module *module, uint64_t address);
