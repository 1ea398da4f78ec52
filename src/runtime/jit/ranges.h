/* An interval map from address ranges to file offsets, in which a newer range hides whatever it
 * overlaps of older ones.
 *
 * As in a log-structured merge tree, the ranges lie in sorted runs, each less than half as long as
 * the one before. So each range is moved only a few times, in whatever order they arrive. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "target/address.h"

#define PV_RANGE_SIZE_BITS 28
#define PV_RANGE_OFFSET_BITS 36

struct pv_range {
    pv_address start;
    uint64_t size : PV_RANGE_SIZE_BITS;
    uint64_t offset : PV_RANGE_OFFSET_BITS;
};

/* All zeros is empty. */
struct pv_ranges {
    PV_ARRAY(struct pv_range) all;
    PV_ARRAY(size_t) runs; /* where each starts in `all`, the oldest first */
};

/* `size` is not 0, and is cut to what a range can hold. */
void pv_ranges_add(struct pv_ranges *ranges, pv_address start, uint64_t size, uint64_t offset);

/* Sets the offset of the newest range that holds `address`, if any does. */
bool pv_ranges_find(const struct pv_ranges *ranges, pv_address address, uint64_t *offset);

/* Drops those with the lowest offsets until at most `count` are left. */
void pv_ranges_keep_newest(struct pv_ranges *ranges, size_t count);

void pv_ranges_release(struct pv_ranges *ranges);
