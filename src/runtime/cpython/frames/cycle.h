/* Detects a cycle in a linked list in constant memory, by Brent's method. */
#pragma once

#include <stdbool.h>

#include "target/address.h"

/* All zeros starts a chain. */
struct pv_cycle_guard {
    pv_address landmark;
    uint64_t steps;
};

/* Brent's method: the landmark moves up at each power of two. */
static inline bool pv_cycle_closes(struct pv_cycle_guard *guard, pv_address address)
{
    if (address == guard->landmark)
        return true;
    guard->steps++;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->landmark = address;
    return false;
}
