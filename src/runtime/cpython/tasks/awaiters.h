/* Finds which task waits for which.
 *
 * A task may await another directly. gather(), wait(), wait_for() and shield() instead have it
 * await a future of their own, and leave on the other task a callback that holds that future. A
 * TaskGroup leaves one of its methods. */
#pragma once

#include "runtime/cpython/tasks/futures.h"

/* What is kept of a task until all have been read. */
struct pv_task_reads {
    pv_address waiter;           /* the future that it awaits, or 0 */
    struct pv_read_set identity; /* that the address still holds this task */
    struct pv_read_set whole;
};

/* All zeros is empty. */
struct pv_awaiters {
    PV_ARRAY(struct pv_task_reads) reads; /* beside the first tasks of the list */
    struct pv_map by_address, by_waiter;  /* 1 + the index of a task */
};

/* Sets the `awaiter` of each task that has facts. */
void pv_awaiters_link(struct pv_awaiters *awaiters, struct pv_task_scan *scan);

void pv_awaiters_release(struct pv_awaiters *awaiters);
