/* Reads the stacks of suspended greenlets. The library keeps no list of them, so they are found by
 * walking the garbage collector's lists of tracked objects. */
#pragma once

#include "runtime/cpython/tasks/linked_list.h"
#include "runtime/cpython/tasks/task_scan.h"

/* All zeros is valid, and finds no greenlets until pv_greenlets_find() has succeeded. */
struct pv_greenlets {
    struct pv_text version; /* empty until the library has been imported */
    pv_address owner;       /* of the collector's lists */
    struct pv_addresses heads, found;
};

/* Looks for the greenlet module and the collector's lists. This is slow and the result seldom
 * changes, so call it rarely. */
void pv_greenlets_find(struct pv_greenlets *greenlets, struct pv_task_scan *scan);

/* Appends to the scan's list of tasks. For a release of greenlet that cannot be read, it sets the
 * list's `refusal`. */
void pv_greenlets_read(struct pv_greenlets *greenlets, struct pv_task_scan *scan);
void pv_greenlets_release(struct pv_greenlets *greenlets);
