/* Adds up the memory that each taker has given back to the kernel, and roughly when. */
#pragma once

#include "source/memory/report.h"

/* Only `start` need be set: the time at which the counting began. */
struct pv_scratch {
    int64_t start;
    struct pv_memory_shares shares;
    struct pv_map indexes; /* by taker and stretch of time: 1 + an index */
};

void pv_scratch_add(struct pv_scratch *scratch, pv_taker taker, int64_t time, double bytes);

/* Leaves `part` empty. */
void pv_scratch_take_over(struct pv_scratch *whole, struct pv_scratch *part);

void pv_scratch_release(struct pv_scratch *scratch);
