#include "source/memory/estimate.h"

#include "base/alloc.h"
#include "base/clock.h"

enum {
    /* An address speaks for another group only this far away, */
    REACH = 32 << 20,
    /* and if it was first written within so many times the time that the group took to grow. */
    REACH_IN_TIME = 16,
    /* Added to the count of addresses, so that a few that agree do not pass for certainty. */
    DOUBT = 2,
};

#define LEAST_REACH_IN_TIME (200 * PV_MILLISECOND)

struct point {
    pv_address address;
    const struct pv_observation *observation;
    double bytes; /* that it stands for */
};

struct work {
    const struct pv_ledger *ledger;
    int64_t now;
    uint64_t pages_in_use; /* of pools, which no address speaks for, and which come and go */
    PV_ARRAY(struct point) points; /* in order of address */
    uint64_t *block_pages;         /* by index */
};

static void work_release(struct work *work)
{
    PV_ARRAY_RELEASE(&work->points);
    free(work->block_pages);
}

static bool is_changing(const struct point *point)
{
    return point->observation->verdict == PV_VERDICT_CHANGING;
}

/* One changing address between kept ones was given up too early, or is a field that the program
 * updates. Several in a row mean that the memory there is in use by nobody in particular. */
static bool is_stray(const struct point *points, size_t count, size_t i)
{
    bool has_below = i > 0 && points[i].address - points[i - 1].address <= REACH;
    bool has_above = i + 1 < count && points[i + 1].address - points[i].address <= REACH;
    return is_changing(&points[i]) && (has_below || has_above) &&
           !(has_below && is_changing(&points[i - 1])) &&
           !(has_above && is_changing(&points[i + 1]));
}

static void choose_points(struct work *work)
{
    const struct pv_ledger *ledger = work->ledger;
    PV_AUTO_ARRAY PV_ARRAY(struct point) all = {0};
    PV_EACH (observation, &ledger->observations.list)
        if (observation->verdict != PV_VERDICT_NONE &&
            !pv_blocks_find(&ledger->blocks, observation->address))
            PV_PUSH(&all, (struct point){observation->address, observation, 0});
    for (size_t i = 0; i < all.count; i++)
        if (!is_stray(all.items, all.count, i))
            PV_PUSH(&work->points, all.items[i]);
}

static size_t count_below(const struct work *work, pv_address address)
{
    return address ? PV_COUNT_UP_TO(&work->points, address, address - 1) : 0;
}

/* For a point outside the group. */
static bool is_in_reach(const struct pv_page_group *group, const struct point *point)
{
    int64_t time = point->observation->first_time;
    int64_t reach =
        PV_MAX(REACH_IN_TIME * (group->last_gain - group->first_gain), LEAST_REACH_IN_TIME);
    return time >= group->first_gain - reach && time <= group->last_gain + reach &&
           point->address + REACH >= group->start && point->address <= group->end + REACH;
}

/* The start of the group whose points speak for this one, which has none. False if there is none.
 * Watches follow growth, so the start of a burst has none, and belongs with those that came later.
 */
static bool find_neighbour(const struct work *work, const struct pv_page_group *group,
                           pv_address *start)
{
    const struct point *best = NULL;
    size_t above = count_below(work, group->start);
    for (size_t i = above - (above > 0); i <= above && i < work->points.count; i++) {
        const struct point *point = &work->points.items[i];
        if (is_in_reach(group, point) &&
            (!best || point->observation->first_time > best->observation->first_time))
            best = point;
    }
    if (best)
        *start = best->address & ~(group->end - group->start - 1);
    return best;
}

static void share_out_pools(struct work *work, const struct pv_page_group *group)
{
    const struct pv_ledger *ledger = work->ledger;
    uint64_t pages = pv_page_set_count(pv_ledger_pooled(ledger, group, group->gained));
    pv_address start = group->start, size = group->end - group->start;
    if (!pages)
        return;
    if (count_below(work, start) == count_below(work, start + size) &&
        !find_neighbour(work, group, &start)) {
        work->pages_in_use += pv_ledger_turnover(group, work->now) >= 1 ? pages : 0;
        return;
    }
    size_t first = count_below(work, start), end = count_below(work, start + size);
    for (size_t i = first; i < end; i++)
        work->points.items[i].bytes +=
            (double)(pages * ledger->pages.page_size) / (double)(end - first);
}

static void share_out(void *context, struct pv_page_group *group, struct pv_page_set range)
{
    struct work *work = context;
    (void)range;
    const struct pv_blocks *all = &work->ledger->blocks;
    size_t count;
    const struct pv_mapped_block *blocks = pv_blocks_within(all, group->start, group->end, &count);
    for (size_t i = 0; i < count; i++)
        work->block_pages[&blocks[i] - all->list.items] += pv_page_set_count(
            pv_page_set_both(group->gained, pv_page_set_of(group, blocks[i].start, blocks[i].end)));
    share_out_pools(work, group);
}

static void add_blocks(struct pv_estimate *estimate, const struct work *work, bool is_of_peak)
{
    const struct pv_blocks *blocks = &work->ledger->blocks;
    PV_EACH (block, &blocks->list) {
        uint64_t held =
            work->block_pages[block - blocks->list.items] * work->ledger->pages.page_size;
        if (held <= block->inherited)
            continue;
        struct pv_memory_share share = {.taker = block->taker,
                                        .time = block->time,
                                        .growth = (double)(held - block->inherited)};
        if (!is_of_peak && pv_blocks_is_passing(blocks, block, work->now))
            share.kind = PV_SHARE_IN_USE;
        estimate->shared += block->is_shared ? share.growth : 0;
        PV_PUSH(&estimate->shares.list, share);
    }
}

/* Each address is one draw, which gives its taker all of its bytes or none. The chance of that is
 * judged from the other addresses of its region. */
static void add_region(struct pv_estimate *estimate, const struct point *points, size_t count)
{
    PV_AUTO(pv_map) draws = {0};
    for (const struct point *point = points; point < points + count; point++)
        *pv_map_slot(&draws, point->observation->last) += !is_changing(point);
    for (const struct point *point = points; point < points + count; point++) {
        const struct pv_observation *seen = point->observation;
        if (is_changing(point))
            continue;
        double chance = (double)*pv_map_slot(&draws, seen->last) / (double)(count + DOUBT);
        PV_PUSH(&estimate->shares.list,
                (struct pv_memory_share){.taker = seen->last,
                                         .time = seen->last_time,
                                         .growth = point->bytes,
                                         .variance = point->bytes * point->bytes * (1 - chance)});
        if (seen->first && seen->first != seen->last)
            PV_PUSH(&estimate->shares.list, (struct pv_memory_share){.taker = seen->first,
                                                                     .time = seen->first_time,
                                                                     .scratch = point->bytes});
    }
}

static void add_points(struct pv_estimate *estimate, const struct work *work)
{
    const struct point *points = work->points.items;
    for (size_t first = 0, end = 1; end <= work->points.count; end++) {
        if (end < work->points.count && points[end].address - points[end - 1].address <= REACH)
            continue;
        add_region(estimate, points + first, end - first);
        first = end;
    }
}

void pv_estimate_make(struct pv_estimate *estimate, const struct pv_ledger *ledger, int64_t now,
                      bool is_of_peak)
{
    estimate->shares.list.count = 0;
    estimate->shared = 0;
    if (!ledger->pages.is_open)
        return;
    PV_AUTO(work)
    work = {ledger, now, .block_pages = pv_alloc(ledger->blocks.list.count, sizeof(uint64_t))};
    choose_points(&work);
    pv_pages_each(&ledger->pages, 0, UINT64_MAX, share_out, &work);
    PV_PUSH(
        &estimate->shares.list,
        (struct pv_memory_share){PV_SHARE_IN_USE, .time = now,
                                 .growth = (double)(work.pages_in_use * ledger->pages.page_size)});
    add_blocks(estimate, &work, is_of_peak);
    add_points(estimate, &work);
}

void pv_estimate_fit(struct pv_estimate *estimate, double bytes, double of_files, int64_t time)
{
    bytes = PV_MAX(bytes, 0);
    double files = PV_MIN(PV_MAX(of_files - estimate->shared, 0), bytes), placed = 0;
    PV_EACH (share, &estimate->shares.list)
        placed += share->growth;
    double scale = placed > bytes - files ? (bytes - files) / placed : 1;
    PV_EACH (share, &estimate->shares.list) {
        share->growth *= scale;
        share->variance *= scale * scale;
    }
    PV_PUSH(&estimate->shares.list,
            (struct pv_memory_share){PV_SHARE_FILES, .time = time, .growth = files});
    PV_PUSH(&estimate->shares.list,
            (struct pv_memory_share){.time = time, .growth = PV_MAX(bytes - files - placed, 0)});
}

void pv_estimate_release(struct pv_estimate *estimate)
{
    PV_ARRAY_RELEASE(&estimate->shares.list);
}
