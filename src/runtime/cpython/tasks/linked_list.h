/* Finds and walks CPython's circular lists, whose nodes start with the next and the previous one.
 *
 * Patch releases move the heads of these lists about, so they are found by their shape. What a list
 * holds is for the caller to find out. */
#pragma once

#include "runtime/cpython/objects/heap.h"

/* All zeros is empty. */
struct pv_addresses {
    PV_ARRAY(pv_address) list;
};

/* Adds where the heads are in the `size` bytes at `start`, as offsets, unless they are known. */
void pv_linked_list_find_heads(struct pv_heap *heap, pv_address start, size_t size,
                               struct pv_addresses *heads);

/* Appends a list's nodes. False if it changed too often to be followed to its end. */
bool pv_linked_list_walk(struct pv_heap *heap, pv_address head, struct pv_addresses *nodes);

/* Sorts, which also puts together those that share a page, and drops repeats. */
void pv_addresses_sort(struct pv_addresses *addresses);
