/* Links each asyncio task to the task that awaits it.
 *
 * A task may await another directly. gather(), wait(), wait_for() and shield() instead make it
 * await a future of their own, and add to the other task a done callback that refers to that
 * future. A TaskGroup adds one of its methods. So the search follows callbacks. */
#pragma once

#include "runtime/cpython/tasks/futures.h"

/* What is kept of each task until all have been read. */
struct pv_task_reads {
    pv_address waiter;           /* the future that it awaits, or 0 */
    struct pv_read_set identity; /* the reads that show this task is still at its address */
    struct pv_read_set whole;
};

/* All zeros is empty. */
struct pv_awaiters {
    PV_ARRAY(struct pv_task_reads) reads; /* parallel to the scan's list of tasks */
    struct pv_map by_address, by_waiter;  /* 1 + the index of a task */
};

/* Sets the `awaiter` of each task in `reads`. A link that cannot be confirmed is left out. */
void pv_awaiters_link(struct pv_awaiters *awaiters, struct pv_task_scan *scan);

void pv_awaiters_release(struct pv_awaiters *awaiters);
