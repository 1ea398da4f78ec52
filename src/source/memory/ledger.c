#include "source/memory/ledger.h"

#include "base/clock.h"

enum {
    /* The first writer of an address speaks for pages that are given back this far from it. */
    SCRATCH_REACH = 8 << 20,
    SIGN_OF_LIFE = 64, /* pages; a program that is ending takes fewer */
};

#define TURNOVER_MEMORY PV_SECOND

/* What the visitors share. */
struct visit {
    struct pv_ledger *ledger;
    int64_t time;
    uint64_t old_pages;
};

struct pv_error *pv_ledger_open(struct pv_ledger *ledger, struct pv_process *process)
{
    ledger->scratch.start = ledger->scratch_of_peak.start = ledger->latest_scratch.start =
        pv_clock_now();
    PV_TRY(pv_observations_open(&ledger->observations, process));
    return pv_pages_open(&ledger->pages, process);
}

void pv_ledger_release(struct pv_ledger *ledger)
{
    pv_pages_release(&ledger->pages);
    pv_blocks_release(&ledger->blocks);
    pv_observations_release(&ledger->observations);
    pv_scratch_release(&ledger->scratch);
    pv_scratch_release(&ledger->scratch_of_peak);
    pv_scratch_release(&ledger->latest_scratch);
    PV_ARRAY_RELEASE(&ledger->frontiers);
}

struct pv_page_set pv_ledger_pooled(const struct pv_ledger *ledger,
                                    const struct pv_page_group *group, struct pv_page_set set)
{
    size_t count;
    const struct pv_mapped_block *blocks =
        pv_blocks_within(&ledger->blocks, group->start, group->end, &count);
    for (size_t i = 0; i < count; i++)
        set = pv_page_set_without(set, pv_page_set_of(group, blocks[i].start, blocks[i].end));
    return set;
}

/* Whoever last made a page near the group resident, as far as that was seen. */
static pv_taker first_writer_near(const struct pv_ledger *ledger, const struct pv_page_group *group)
{
    const struct pv_observations *observations = &ledger->observations;
    size_t first = pv_observations_index(observations, group->start);
    size_t end = pv_observations_index(observations, group->end);
    if (first == end) {
        first =
            pv_observations_index(observations, group->start - PV_MIN(group->start, SCRATCH_REACH));
        end = pv_observations_index(observations, group->end + SCRATCH_REACH);
    }
    const struct pv_observation *latest = NULL;
    for (size_t i = first; i < end; i++)
        if (!latest || observations->list.items[i].first_time > latest->first_time)
            latest = &observations->list.items[i];
    return latest ? latest->first : 0;
}

/* For pages that are no longer among the group's gains. */
static void give_back(struct pv_ledger *ledger, struct pv_page_group *group,
                      struct pv_page_set gone, int64_t time)
{
    struct pv_page_set pooled = pv_ledger_pooled(ledger, group, gone);
    unsigned count = pv_page_set_count(pooled);
    unsigned of_peak = pv_page_set_count(pv_page_set_both(pooled, group->at_peak));
    group->at_peak = pv_page_set_without(group->at_peak, gone);
    if (!count)
        return;
    pv_taker taker = first_writer_near(ledger, group);
    double page_size = (double)ledger->pages.page_size;
    if (count > of_peak)
        pv_scratch_add(&ledger->latest_scratch, taker, time, (count - of_peak) * page_size);
    if (of_peak)
        pv_scratch_add(&ledger->scratch_of_peak, taker, time, of_peak * page_size);
    group->turnover += (double)count / PV_GROUP_PAGES;
    group->last_release = time;
    if (!pv_page_set_count(group->gained))
        group->first_gain = 0;

    struct pv_observations *observations = &ledger->observations;
    for (size_t i = pv_observations_index(observations, group->start);
         i < observations->list.count && observations->list.items[i].address < group->end; i++)
        if (!pv_pages_is_gained(&ledger->pages, observations->list.items[i].address))
            observations->list.items[i].verdict = PV_VERDICT_NONE;
}

/* The range may have been mapped and filled anew by now, so it is looked at again. */
static void forget_pages(void *context, struct pv_page_group *group, struct pv_page_set range)
{
    struct visit *visit = context;
    struct pv_page_set old = pv_page_set_without(group->present, group->gained);
    visit->old_pages += pv_page_set_count(pv_page_set_both(old, range));
    group->present = pv_page_set_without(group->present, range);
    group->gained = pv_page_set_without(group->gained, range);
    pv_pages_touch(&visit->ledger->pages, group->start, group->end, visit->time);
}

static void discard_pages(void *context, struct pv_page_group *group, struct pv_page_set range)
{
    struct visit *visit = context;
    struct pv_page_set gone = pv_page_set_both(group->gained, range);
    forget_pages(context, group, range);
    give_back(visit->ledger, group, gone, visit->time);
}

void pv_ledger_discard(struct pv_ledger *ledger, pv_address start, pv_address end, int64_t time)
{
    pv_pages_each(&ledger->pages, start, end, discard_pages, &(struct visit){ledger, .time = time});
}

static void give_back_block(void *context, const struct pv_mapped_block *piece)
{
    struct pv_ledger *ledger = context;
    pv_scratch_add(piece->is_at_peak ? &ledger->scratch_of_peak : &ledger->latest_scratch,
                   piece->taker, piece->time, (double)(piece->end - piece->start));
}

void pv_ledger_unmap(struct pv_ledger *ledger, pv_address start, pv_address end, int64_t time)
{
    pv_ledger_discard(ledger, start, end, time);
    pv_blocks_remove(&ledger->blocks, start, end, time, give_back_block, ledger);
}

static void confirm_scratch(struct pv_ledger *ledger)
{
    pv_scratch_take_over(&ledger->scratch, &ledger->latest_scratch);
    ledger->clock_at_scratch = ledger->clock;
}

void pv_ledger_map(struct pv_ledger *ledger, struct pv_mapped_block block)
{
    confirm_scratch(ledger);
    pv_ledger_unmap(ledger, block.start, block.end, block.time);
    pv_blocks_add(&ledger->blocks, block);
}

/* As with realloc, all of the block is then its caller's. */
void pv_ledger_remap(struct pv_ledger *ledger, pv_address start, pv_address end,
                     struct pv_mapped_block block)
{
    uint64_t kept = PV_MIN(end - start, block.end - block.start);
    pv_ledger_unmap(ledger, start + kept, end, block.time);
    const struct pv_mapped_block *old = pv_blocks_find(&ledger->blocks, start);
    if (old) {
        block.inherited = old->inherited;
        block.is_shared = old->is_shared;
        block.is_at_peak = old->is_at_peak;
    }
    pv_blocks_remove(&ledger->blocks, start, end, block.time, NULL, NULL);
    bool has_moved = block.start != start;
    if (has_moved) {
        struct visit visit = {ledger, .time = block.time};
        pv_pages_each(&ledger->pages, start, end, forget_pages, &visit);
        block.inherited += visit.old_pages * ledger->pages.page_size;
    }
    pv_ledger_unmap(ledger, block.start + (has_moved ? 0 : kept), block.end, block.time);
    pv_blocks_add(&ledger->blocks, block);
    if (has_moved)
        pv_pages_touch(&ledger->pages, block.start, block.start + kept, block.time);
}

void pv_ledger_set_break(struct pv_ledger *ledger, pv_address end, int64_t time)
{
    pv_ledger_discard(ledger, end, ledger->program_break, time);
    ledger->program_break = end;
}

double pv_ledger_turnover(const struct pv_page_group *group, int64_t now)
{
    return now - group->last_release > TURNOVER_MEMORY ? 0 : group->turnover;
}

static void take_change(void *context, struct pv_page_group *group, struct pv_page_set fresh,
                        struct pv_page_set gone)
{
    const struct visit *visit = context;
    struct pv_ledger *ledger = visit->ledger;
    give_back(ledger, group, gone, visit->time);
    fresh = pv_ledger_pooled(ledger, group, fresh);
    unsigned count = pv_page_set_count(fresh);
    if (!count)
        return;
    group->turnover = pv_ledger_turnover(group, visit->time);
    if (!group->first_gain) {
        group->first_gain = visit->time;
        group->clock_at_first_gain = ledger->clock;
    }
    group->last_gain = visit->time;
    double weight = count / ((1 + group->turnover) * (1 + group->turnover));
    ledger->clock += weight;
    double held = pv_page_set_count(pv_ledger_pooled(ledger, group, group->gained));
    double share = held / PV_MAX(ledger->clock - group->clock_at_first_gain, held);
    pv_address edge = pv_pages_edge(&ledger->pages, group, fresh);
    if (edge)
        PV_PUSH(&ledger->frontiers, (struct pv_frontier){edge, count, weight, share});
}

void pv_ledger_update(struct pv_ledger *ledger, int64_t known_until)
{
    PV_EACH (touched, &ledger->pages.touched) {
        size_t count;
        const struct pv_mapped_block *blocks =
            pv_blocks_within(&ledger->blocks, (*touched)->start, (*touched)->end, &count);
        (*touched)->has_shared = false;
        for (size_t i = 0; i < count; i++)
            (*touched)->has_shared |= blocks[i].is_shared;
    }
    ledger->frontiers.count = 0;
    pv_pages_look(&ledger->pages, known_until, take_change,
                  &(struct visit){ledger, .time = known_until});
    if (ledger->clock - ledger->clock_at_scratch >= SIGN_OF_LIFE)
        confirm_scratch(ledger);
}

static void mark_group(void *context, struct pv_page_group *group, struct pv_page_set range)
{
    (void)context;
    group->at_peak = pv_page_set_both(group->gained, range);
}

void pv_ledger_mark_peak(struct pv_ledger *ledger)
{
    confirm_scratch(ledger);
    pv_scratch_take_over(&ledger->scratch, &ledger->scratch_of_peak);
    pv_pages_each(&ledger->pages, 0, UINT64_MAX, mark_group, NULL);
    PV_EACH (block, &ledger->blocks.list)
        block->is_at_peak = true;
}
