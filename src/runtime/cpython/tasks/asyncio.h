/* Reads asyncio's tasks. */
#pragma once

#include "runtime/cpython/tasks/awaiters.h"
#include "runtime/cpython/tasks/registry.h"

/* All zeros knows of none, until the registry has been found. */
struct pv_asyncio {
    struct pv_task_registry registry;
    struct pv_addresses found;
    struct pv_awaiters awaiters;
    struct pv_map loops; /* the thread of each */
};

/* The scan's list must be empty. */
void pv_asyncio_read(struct pv_asyncio *asyncio, struct pv_task_scan *scan);

void pv_asyncio_release(struct pv_asyncio *asyncio);
