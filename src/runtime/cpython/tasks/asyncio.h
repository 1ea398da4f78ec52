/* Reads every asyncio task: its name, its thread, its chain of awaiting coroutines, and the task
 * that awaits it. */
#pragma once

#include "runtime/cpython/tasks/awaiters.h"
#include "runtime/cpython/tasks/registry.h"

/* All zeros is valid, and finds no tasks until pv_task_registry_find() has succeeded. */
struct pv_asyncio {
    struct pv_task_registry registry;
    struct pv_addresses found;
    struct pv_awaiters awaiters;
    struct pv_map loops; /* from an event loop to its thread */
};

/* Appends to the scan's list of tasks, which must be empty. */
void pv_asyncio_read(struct pv_asyncio *asyncio, struct pv_task_scan *scan);

void pv_asyncio_release(struct pv_asyncio *asyncio);
