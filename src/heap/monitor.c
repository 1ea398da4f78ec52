#include "heap/monitor.h"

#include "base/alloc.h"
#include "profile/model/values.h"

/* For the cache of pages, and the tables of types. */
#define LEAST_FREE (UINT64_C(10) << 20)

#define ELSEWHERE "run pitviper outside the container or cgroup, where more is free"

static char *spell(uint64_t bytes)
{
    PV_AUTO(pv_text) text = {0};
    pv_values_format("bytes", (double)bytes, &text);
    return pv_strdup(pv_text_string(&text));
}

struct pv_error *pv_heap_monitor_begin(struct pv_heap_monitor *monitor,
                                       struct pv_heap_listener listener)
{
    *monitor = (struct pv_heap_monitor){.listener = listener};
    pv_free_memory_open(&monitor->memory);
    monitor->free_at_first = pv_free_memory_read(&monitor->memory);
    if (monitor->free_at_first >= LEAST_FREE)
        return NULL;
    PV_AUTO_FREE char *left = spell(monitor->free_at_first);
    return pv_error_remedy(
        pv_error_new(PV_FAILED, "only %s of memory is free, so reading a heap could cause a kill",
                     left),
        ELSEWHERE);
}

void pv_heap_monitor_release(struct pv_heap_monitor *monitor)
{
    pv_free_memory_release(&monitor->memory);
    free(monitor->limit);
}

void pv_heap_monitor_stop(struct pv_heap_monitor *monitor, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    monitor->limit = monitor->limit ?: pv_vsprintf(format, arguments);
    va_end(arguments);
}

void pv_heap_monitor_check(struct pv_heap_monitor *monitor, uint64_t bytes)
{
    monitor->unchecked = 0;
    if (monitor->listener.report)
        monitor->listener.report(monitor->listener.context, monitor->stage, monitor->done,
                                 monitor->total);
    if (monitor->limit ||
        pv_free_memory_read(&monitor->memory) >= bytes + monitor->free_at_first / 2)
        return;
    PV_AUTO_FREE char *left = spell(monitor->free_at_first);
    pv_heap_monitor_stop(
        monitor, "finding them would take over half of the %s of memory that is free; " ELSEWHERE,
        left);
}
