/* Watches the reading of one heap: it reports the progress, and stops the search for holders before
 * that takes more than half of the memory that was free. pitviper must not cause the kill that it
 * was called to explain. */
#pragma once

#include "base/error.h"
#include "host/free_memory.h"

enum pv_heap_stage {
    PV_STAGE_OBJECTS, /* counted in objects, with no total */
    PV_STAGE_REFERENCES,
    PV_STAGE_HOLDERS,
};

/* `report` may be NULL. It is called every few milliseconds. */
struct pv_heap_listener {
    void (*report)(void *context, enum pv_heap_stage stage, uint64_t done, uint64_t total);
    void *context;
};

struct pv_heap_monitor {
    struct pv_heap_listener listener;
    enum pv_heap_stage stage;
    uint64_t done, total; /* the caller keeps these three up to date */

    struct pv_free_memory memory;
    uint64_t free_at_first;
    uint64_t unchecked; /* bytes that were taken since the last look */
    char *limit;        /* why the search must stop, once it must */
};

/* Fails if too little is free even to count the types. */
PV_MUST_CHECK struct pv_error *pv_heap_monitor_begin(struct pv_heap_monitor *monitor,
                                                     struct pv_heap_listener listener);
void pv_heap_monitor_release(struct pv_heap_monitor *monitor);

/* Says why. Only the first reason is kept. */
PV_PRINTF(2, 3) void pv_heap_monitor_stop(struct pv_heap_monitor *monitor, const char *format, ...);

/* For the next. */
void pv_heap_monitor_check(struct pv_heap_monitor *monitor, uint64_t bytes);

#define PV_HEAP_CHECK_BYTES (UINT64_C(1) << 20)

/* Call it before taking about so many bytes, and for each small piece of work. False once the
 * search must stop. */
static inline bool pv_heap_monitor_allows(struct pv_heap_monitor *monitor, uint64_t bytes)
{
    monitor->unchecked += bytes;
    if (monitor->unchecked >= PV_HEAP_CHECK_BYTES)
        pv_heap_monitor_check(monitor, bytes);
    return !monitor->limit;
}
