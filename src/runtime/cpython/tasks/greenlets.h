/* Reads parked greenlets. Nothing lists them, so they are sought among all that the collector
 * tracks. */
#pragma once

#include "runtime/cpython/tasks/linked_list.h"
#include "runtime/cpython/tasks/task_scan.h"

/* All zeros knows of none. */
struct pv_greenlets {
    struct pv_text version; /* empty until the library has been imported */
    pv_address owner;       /* of the collector's lists */
    struct pv_addresses heads, found;
};

/* Looks for the library. It is slow, and the answer seldom changes. */
void pv_greenlets_find(struct pv_greenlets *greenlets, struct pv_task_scan *scan);

void pv_greenlets_read(struct pv_greenlets *greenlets, struct pv_task_scan *scan);
void pv_greenlets_release(struct pv_greenlets *greenlets);
