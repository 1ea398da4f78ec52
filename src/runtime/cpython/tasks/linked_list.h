/* Finds and walks CPython's circular doubly linked lists, such as PyGC_Head and llist_node, whose
 * nodes start with `next` and `prev`.
 *
 * The offsets of the lists' heads change between patch releases, so heads are found by scanning for
 * pointers that link back. The caller must check what each list holds. */
#pragma once

#include "runtime/cpython/objects/heap.h"

/* All zeros is empty. */
struct pv_addresses {
    PV_ARRAY(pv_address) list;
};

/* Scans the `size` bytes at `start` for list heads, and adds the offsets that `heads` lacks. */
void pv_linked_list_find_heads(struct pv_heap *heap, pv_address start, size_t size,
                               struct pv_addresses *heads);

/* Appends a list's nodes. False if it changed too often to be followed to its end. */
bool pv_linked_list_walk(struct pv_heap *heap, pv_address head, struct pv_addresses *nodes);

/* Sorts and removes duplicates. Reading in that order also makes the best use of the page cache. */
void pv_addresses_sort(struct pv_addresses *addresses);
