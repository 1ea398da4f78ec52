#include "source/memory/census.h"

#include <stdatomic.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/timed_thread.h"
#include "host/free_memory.h"

enum {
    /* A count is due when the growth has risen by this part, and by so many bytes. */
    GROWTH_PARTS = 4,
    LEAST_GROWTH = 256 << 10,
    OUTDATED_PARTS = 3,   /* the last is outdated once the whole size has risen by this part */
    NEAR_LIMIT_PARTS = 5, /* one is urgent once only this part of the limit is left */
    LEAST_ROOM = 16 << 20,
    SLICES_A_CHECK = 32,
};

/* A count starts only after so many times the cost of the one before. */
static const int64_t rest_factors[] = {
    [PV_CENSUS_DUE] = 100,
    [PV_CENSUS_OUTDATED] = 3,
    [PV_CENSUS_URGENT] = 0,
};

#define LEAST_GAP (50 * PV_MILLISECOND)
#define SLICE (2 * PV_MILLISECOND)
/* Past its deadline, a count that has not ended by then is taken to be stuck in a read. */
#define LAST_WAIT (500 * PV_MILLISECOND)

/* The thread's, until it is done. */
struct pv_census_job {
    struct pv_timed_thread *thread;
    pid_t pid;
    atomic_bool is_done; /* or else left behind; whoever is second to set it frees the job */
    _Atomic int64_t deadline;
    struct pv_type_count count;
    struct pv_error *failure;
    int64_t cost;
};

static void free_job(struct pv_census_job *job)
{
    pv_error_free(job->failure);
    pv_heap_types_release(&job->count.types);
    free(job);
}

enum pv_census_need pv_type_history_need(const struct pv_type_history *history, uint64_t resident,
                                         uint64_t limit, int64_t now)
{
    if ((history->failure && history->failure->status == PV_UNSUPPORTED) ||
        (history->tried_at && now - history->tried_at < LEAST_GAP))
        return PV_CENSUS_NOT_DUE;
    uint64_t near_limit = limit - limit / NEAR_LIMIT_PARTS;
    if (resident >= near_limit && history->resident < near_limit)
        return PV_CENSUS_URGENT;
    if (!history->first.time || resident >= history->resident + history->resident / OUTDATED_PARTS)
        return PV_CENSUS_OUTDATED;
    uint64_t growth = history->resident - PV_MIN(history->first_resident, history->resident);
    return resident >= history->resident + PV_MAX(growth / GROWTH_PARTS, LEAST_GROWTH)
               ? PV_CENSUS_DUE
               : PV_CENSUS_NOT_DUE;
}

static int by_bytes(const void *left, const void *right)
{
    const struct pv_type_change *a = left, *b = right;
    return PV_COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

void pv_type_history_compare(const struct pv_type_history *history, pv_type_changes *changes)
{
    const struct pv_heap_types *first = &history->first.types;
    PV_AUTO(pv_intern) names = {0};
    PV_EACH (type, &first->list)
        pv_intern_add(&names, type->name, strlen(type->name));
    PV_EACH (type, &history->latest.types.list) {
        size_t index = pv_intern_add(&names, type->name, strlen(type->name));
        struct pv_heap_type before = {0};
        if (index < first->list.count)
            before = first->list.items[index];
        if (type->bytes > before.bytes)
            PV_PUSH(changes, (struct pv_type_change){
                                 type->name, (int64_t)(type->count - before.count),
                                 (int64_t)PV_MIN(type->bytes - before.bytes, INT64_MAX)});
    }
    PV_SORT(changes, by_bytes);
}

void pv_type_history_release(struct pv_type_history *history)
{
    pv_heap_types_release(&history->first.types);
    pv_heap_types_release(&history->latest.types);
    pv_error_free_at(&history->failure);
}

/* pitviper may share a cgroup with the process, and must not cause the kill that it is to explain.
 */
static struct pv_error *check_room(const struct pv_free_memory *memory)
{
    return pv_free_memory_read(memory) < LEAST_ROOM
               ? pv_error_new(PV_FAILED, "pitviper has too little memory left for a count")
               : NULL;
}

static struct pv_error *count(struct pv_census_job *job)
{
    PV_AUTO(pv_free_memory) memory = {0};
    pv_free_memory_open(&memory);
    PV_TRY(check_room(&memory));
    PV_AUTO_PTR(pv_type_counter) counter = NULL;
    PV_TRY(pv_type_counter_open(job->pid, &counter));
    for (unsigned slices = 1; !pv_type_counter_run(counter, pv_clock_now() + SLICE); slices++) {
        if (pv_clock_now() >= job->deadline)
            return pv_error_new(PV_FAILED, "a count took too long");
        if (slices % SLICES_A_CHECK == 0)
            PV_TRY(check_room(&memory));
    }
    return pv_type_counter_finish(counter, &job->count.types);
}

static void *run(void *context)
{
    struct pv_census_job *job = context;
    job->failure = count(job);
    job->cost = pv_clock_thread();
    if (atomic_exchange(&job->is_done, true))
        free_job(job);
    return NULL;
}

void pv_census_start(struct pv_census *census, struct pv_type_history *history, pid_t pid,
                     uint64_t resident, enum pv_census_need need)
{
    int64_t now = pv_clock_now();
    if (census->subject || now < census->ended_at + census->cost * rest_factors[need])
        return;
    history->first_resident = history->first.time ? history->first_resident : resident;
    history->resident = resident;
    history->tried_at = now;
    struct pv_census_job *job = PV_NEW(struct pv_census_job);
    *job = (struct pv_census_job){.pid = pid, .deadline = INT64_MAX, .count.time = now};
    job->thread = pv_timed_thread_start(run, job);
    if (!job->thread) {
        free_job(job);
        return;
    }
    census->job = job;
    census->subject = history;
}

bool pv_census_is_done(const struct pv_census *census)
{
    return census->subject && census->job->is_done;
}

/* False if it has been left behind. */
static bool await(struct pv_census_job *job, int64_t deadline)
{
    struct pv_timed_thread *thread = job->thread;
    job->deadline = deadline;
    if (pv_timed_thread_join(thread, PV_MAX(deadline - pv_clock_now(), 0) + LAST_WAIT))
        return true;
    if (atomic_exchange(&job->is_done, true))
        return pv_timed_thread_join(thread, INT64_MAX);
    pv_timed_thread_detach(thread);
    return false;
}

void pv_census_finish(struct pv_census *census, int64_t deadline, bool is_last)
{
    struct pv_type_history *history = PV_TAKE(census->subject);
    if (!history)
        return;
    struct pv_census_job *job = PV_TAKE(census->job);
    bool has_ended = await(job, deadline);
    census->ended_at = pv_clock_now();
    pv_error_free(history->failure);
    if (!has_ended) {
        history->failure = pv_error_new(PV_FAILED, "a count took too long");
        return;
    }
    census->cost = job->cost;
    history->failure = PV_TAKE(job->failure);
    struct pv_type_count *place = history->first.time ? &history->latest : &history->first;
    if (!history->failure && (is_last || job->count.types.bytes >= place->types.bytes))
        PV_SWAP(*place, job->count);
    free_job(job);
}
