/* Lists the tasks that asyncio knows of in the main interpreter. */
#pragma once

#include "runtime/cpython/tasks/linked_list.h"
#include "runtime/cpython/tasks/task_scan.h"

/* All zeros knows of none. */
struct pv_task_registry {
    pv_address set; /* of weak references */
    /* From 3.14 tasks in C are instead in a list of the thread that made them, and once that has
     * ended in one of the interpreter. */
    pv_address task_type;
    struct pv_addresses thread_heads, interpreter_heads;
};

/* Looks for where they are kept. It is slow, and the answer seldom changes. */
void pv_task_registry_find(struct pv_task_registry *registry, struct pv_task_scan *scan);

/* Appends what were tasks a moment ago. False if some may be missing. */
bool pv_task_registry_list(const struct pv_task_registry *registry, struct pv_task_scan *scan,
                           struct pv_addresses *tasks);

void pv_task_registry_release(struct pv_task_registry *registry);
