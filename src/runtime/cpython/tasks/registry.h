/* Lists the main interpreter's asyncio tasks, from where asyncio.all_tasks() gets them. */
#pragma once

#include "runtime/cpython/tasks/linked_list.h"
#include "runtime/cpython/tasks/task_scan.h"

/* All zeros is valid, and lists no tasks. */
struct pv_task_registry {
    pv_address set; /* the set inside asyncio's WeakSet of tasks */
    /* From 3.14, C tasks are instead in a linked list in the thread state that made them, or in the
     * interpreter once that thread has ended. The heads are offsets in those two structs. */
    pv_address task_type;
    struct pv_addresses thread_heads, interpreter_heads;
};

/* Looks for the set and the lists. This is slow and the result seldom changes, so call it
 * rarely. */
void pv_task_registry_find(struct pv_task_registry *registry, struct pv_task_scan *scan);

/* Appends the addresses of the tasks, which may have been freed since. False if some may be
 * missing. */
bool pv_task_registry_list(const struct pv_task_registry *registry, struct pv_task_scan *scan,
                           struct pv_addresses *tasks);

void pv_task_registry_release(struct pv_task_registry *registry);
