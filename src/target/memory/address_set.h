/* A set of addresses that are multiples of 16, as a bitmap for each MB that has any. Once it is
 * complete it can number them, in order. It takes 1.2% of the memory over which they are spread. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "target/address.h"

#define PV_ADDRESS_SET_ALIGNMENT 16

/* All zeros is empty. */
struct pv_address_set {
    PV_ARRAY(struct pv_address_region *) regions;
    struct pv_map by_start;
    struct pv_address_region *last; /* that was found */
    uint64_t count;
};

/* False if it was there already, or is not aligned. */
bool pv_address_set_add(struct pv_address_set *set, pv_address address);
bool pv_address_set_has(struct pv_address_set *set, pv_address address);

/* For a set of fewer than 2^32. Call it after the last addition, and before the next two. */
void pv_address_set_number(struct pv_address_set *set);

/* False if the set lacks the address. */
bool pv_address_set_find(struct pv_address_set *set, pv_address address, uint32_t *number);

/* Visits them in order; `*position` starts at 0. 0 follows the last. */
pv_address pv_address_set_next(const struct pv_address_set *set, uint64_t *position);

void pv_address_set_release(struct pv_address_set *set);
