#include "heap/type_counter.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "heap/scan.h"

struct pv_type_counter {
    struct pv_heap_process process;
    struct pv_heap_scan scan;
};

struct pv_error *pv_type_counter_open(pid_t pid, struct pv_type_counter **opened)
{
    struct pv_passive *memory = NULL;
    PV_TRY(pv_passive_open(pid, &memory));
    PV_AUTO_PTR(pv_type_counter) counter = PV_NEW(struct pv_type_counter);
    PV_TRY(pv_heap_process_open(&counter->process, memory, (struct pv_heap_wishes){0}));
    pv_heap_scan_begin(&counter->scan, &counter->process);
    *opened = PV_TAKE(counter);
    return NULL;
}

bool pv_type_counter_run(struct pv_type_counter *counter, int64_t deadline)
{
    pv_passive_forget_all(counter->process.memory);
    while (pv_heap_scan_step(&counter->scan))
        if (pv_clock_now() >= deadline)
            return false;
    return true;
}

struct pv_error *pv_type_counter_finish(struct pv_type_counter *counter,
                                        struct pv_heap_types *types)
{
    PV_TRY(pv_heap_process_check(&counter->process));
    pv_heap_scan_list_types(&counter->scan, types);
    return NULL;
}

void pv_type_counter_free(struct pv_type_counter *counter)
{
    pv_heap_scan_release(&counter->scan);
    pv_heap_process_release(&counter->process);
    free(counter);
}
