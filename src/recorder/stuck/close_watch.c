#include "recorder/stuck/close_watch.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/clock.h"

#define SLICE (2 * PV_MILLISECOND)
#define PATIENCE (16 * PV_SECOND)

enum {
    /* A thread that goes back to Python each time that it wakes is nearly always caught at once. */
    ENOUGH_WAKES = 16
};

struct affinity {
    cpu_set_t original;
    bool is_known;
};

/* What happened while pitviper had its CPU all the time. */
struct coverage {
    int64_t time;
    uint64_t runtime, arrivals;
};

static void affinity_release(struct affinity *affinity)
{
    if (affinity->is_known)
        sched_setaffinity(0, sizeof(affinity->original), &affinity->original);
}

/* mpirun binds pitviper to the same core as its rank, so any other of the cpuset will do. */
static bool avoid_cpu(int cpu)
{
    if (sched_getcpu() != cpu)
        return true;
    cpu_set_t others;
    memset(&others, 0xff, sizeof(others));
    CPU_CLR(cpu, &others);
    return sched_setaffinity(0, sizeof(others), &others) == 0;
}

static long own_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static bool is_enough(const struct coverage *seen, int64_t span)
{
    return seen->time >= span &&
           (seen->arrivals >= ENOUGH_WAKES || seen->runtime >= (uint64_t)span / 2);
}

enum pv_close_watch pv_close_watch_run(struct pv_threads *threads, struct pv_thread *thread,
                                       struct pv_runtime *runtime,
                                       const struct pv_runtime_call *call, int64_t span,
                                       int interrupt_fd)
{
    PV_AUTO(affinity) affinity = {0};
    affinity.is_known = sched_getaffinity(0, sizeof(affinity.original), &affinity.original) == 0;
    uint64_t first = runtime->kind->calls->probe(runtime, call);
    struct coverage seen = {0};
    for (int64_t end = pv_clock_now() + PATIENCE; !is_enough(&seen, span);) {
        if (poll(&(struct pollfd){interrupt_fd, .events = POLLIN}, 1, 0) > 0)
            return PV_CLOSE_WATCH_INTERRUPTED;
        if (pv_clock_now() >= end || !avoid_cpu(thread->stat.cpu))
            return PV_CLOSE_WATCH_UNSURE;
        long switches = own_switches();
        pv_thread_poll(threads, thread);
        struct pv_run_counters before = thread->counters;
        for (int64_t stop = pv_clock_now() + SLICE; pv_clock_now() < stop;)
            if (runtime->kind->calls->probe(runtime, call) != first)
                return PV_CLOSE_WATCH_MOVED;
        if (pv_thread_poll(threads, thread) == PV_ACTIVITY_ENDED)
            return PV_CLOSE_WATCH_MOVED;
        if (own_switches() != switches)
            continue;
        seen.time += SLICE;
        seen.runtime += thread->counters.runtime - before.runtime;
        seen.arrivals += pv_run_counters_turns(&thread->counters) - pv_run_counters_turns(&before);
    }
    return PV_CLOSE_WATCH_STAYED;
}
