#include "recorder/stuck/close_watch.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/timeslice.h"
#include "base/watched/watched.h"

/* Well within the scheduler's, as one in which pitviper loses its CPU does not count. */
#define SLICE PV_MILLISECOND
#define PATIENCE (8 * PV_SECOND)

enum {
    /* A thread that goes back to Python each time that it wakes is nearly always caught at once. */
    ENOUGH_WAKES = 16,
    /* It goes on beyond its patience while it sees one part in so many of the time. */
    LEAST_SEEN_PARTS = 64,
};

/* How pitviper was scheduled before. */
struct scheduling {
    cpu_set_t cpus;
    bool is_known;
};

/* What happened in the slices for which pitviper kept its CPU. A thread's runtime cannot tell: it
 * is updated at the kernel's ticks, which is just when a busy machine takes pitviper's CPU. */
struct coverage {
    int64_t time;
    int64_t running; /* of that, with the thread on a CPU */
    uint64_t arrivals;
};

static void scheduling_release(struct scheduling *scheduling)
{
    if (scheduling->is_known)
        sched_setaffinity(0, sizeof(scheduling->cpus), &scheduling->cpus);
    pv_timeslice_request(0);
}

/* mpirun binds pitviper to the same core as its rank, so any other of the cpuset will do. */
static bool avoid_cpu(int cpu)
{
    if (pv_watched_cpu() != cpu)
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

/* Without `sched` files, a thread that waits for a CPU seems to run, but gains no `runtime`. */
static bool is_enough(const struct coverage *seen, uint64_t runtime, int64_t span)
{
    return seen->time >= span &&
           (seen->arrivals >= ENOUGH_WAKES || (seen->running >= span && runtime >= (uint64_t)span));
}

static bool stays_for_slice(struct pv_runtime *runtime, const struct pv_runtime_call *call,
                            uint64_t first)
{
    for (int64_t stop = pv_clock_now() + SLICE; pv_clock_now() < stop;)
        if (runtime->kind->calls->probe(runtime, call) != first)
            return false;
    return true;
}

enum pv_close_watch pv_close_watch_run(struct pv_threads *threads, struct pv_thread *thread,
                                       struct pv_runtime *runtime,
                                       const struct pv_runtime_call *call, int64_t span,
                                       int interrupt_fd)
{
    PV_AUTO(scheduling) scheduling = {0};
    scheduling.is_known = sched_getaffinity(0, sizeof(scheduling.cpus), &scheduling.cpus) == 0;
    pv_timeslice_request(SLICE);
    uint64_t first = runtime->kind->calls->probe(runtime, call);
    uint64_t first_runtime = thread->counters.runtime;
    int64_t start = pv_clock_now();
    struct coverage seen = {0};
    for (long switches = -1;
         pv_clock_now() < start + span ||
         !is_enough(&seen, thread->counters.runtime - first_runtime, span / 2);) {
        /* A thread that waits for a CPU shows nothing, and pitviper saves its own turn for when it
         * has one. Otherwise the two may take turns for ever. */
        bool rests = thread->activity == PV_ACTIVITY_READY;
        if (ppoll(&(struct pollfd){interrupt_fd, .events = POLLIN}, 1,
                  &(struct timespec){.tv_nsec = rests ? SLICE : 0}, NULL) > 0)
            return PV_CLOSE_WATCH_INTERRUPTED;
        if (pv_clock_now() - start >= PATIENCE + PV_MIN(seen.time, span) * LEAST_SEEN_PARTS ||
            !avoid_cpu(thread->stat.cpu))
            return PV_CLOSE_WATCH_UNSURE;
        bool was_running = thread->activity == PV_ACTIVITY_RUNNING;
        uint64_t turns = pv_run_counters_turns(&thread->counters);
        if ((!rests && !stays_for_slice(runtime, call, first)) ||
            pv_thread_poll(threads, thread) == PV_ACTIVITY_ENDED)
            return PV_CLOSE_WATCH_MOVED;
        long before = switches;
        switches = own_switches();
        if (rests || switches != before)
            continue;
        seen.time += SLICE;
        seen.running += was_running && thread->activity == PV_ACTIVITY_RUNNING ? SLICE : 0;
        seen.arrivals += pv_run_counters_turns(&thread->counters) - turns;
    }
    return PV_CLOSE_WATCH_STAYED;
}
