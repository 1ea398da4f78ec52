#include "source/memory/census.h"

#include <string.h>

#include "base/background.h"
#include "base/clock.h"
#include "base/intern.h"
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

static struct pv_error *count(struct pv_census *census)
{
    PV_AUTO(pv_free_memory) memory = {0};
    pv_free_memory_open(&memory);
    PV_TRY(check_room(&memory));
    PV_AUTO_PTR(pv_type_counter) counter = NULL;
    PV_TRY(pv_type_counter_open(census->pid, &counter));
    for (unsigned slices = 1; !pv_type_counter_run(counter, pv_clock_now() + SLICE); slices++) {
        if (pv_clock_now() >= census->deadline)
            return pv_error_new(PV_FAILED, "a count took too long");
        if (slices % SLICES_A_CHECK == 0)
            PV_TRY(check_room(&memory));
    }
    return pv_type_counter_finish(counter, &census->count.types);
}

static void *run(void *context)
{
    struct pv_census *census = context;
    census->failure = count(census);
    census->cost = pv_clock_read(CLOCK_THREAD_CPUTIME_ID);
    census->is_done = true;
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
    census->pid = pid;
    census->is_done = false;
    census->deadline = INT64_MAX;
    census->count = (struct pv_type_count){.time = now};
    if (pv_background_start(&census->thread, run, census))
        census->subject = history;
}

void pv_census_finish(struct pv_census *census, int64_t deadline, bool is_last)
{
    struct pv_type_history *history = PV_TAKE(census->subject);
    if (!history)
        return;
    census->deadline = deadline;
    pthread_join(census->thread, NULL);
    census->ended_at = pv_clock_now();
    pv_error_free(history->failure);
    history->failure = PV_TAKE(census->failure);
    struct pv_type_count *place = history->first.time ? &history->latest : &history->first;
    if (!history->failure && (is_last || census->count.types.bytes >= place->types.bytes))
        PV_SWAP(*place, census->count);
    pv_heap_types_release(&census->count.types);
}
