#include "resolve/waits/gil_holders.h"

#include "base/hash.h"

enum {
    HOLDER_LIMIT = 4096 /* then those of processes that have ended must go, and so all do */
};

uint64_t pv_gil_holders_key(pid_t pid, pv_address gil)
{
    return gil ? gil ^ pv_hash_word((uint64_t)pid) : 0;
}

/* False, and `span` stays as it is, unless `next` starts within it or at its end. */
static bool extend(struct pv_gil_span *span, struct pv_gil_span next)
{
    if (span->gil != next.gil || next.from < span->from || next.from > span->to)
        return false;
    span->to = PV_MAX(span->to, next.to);
    return true;
}

void pv_gil_holders_note_wait(struct pv_gil_holders *holders, struct pv_gil_span wait)
{
    if (!holders->waits.count || !extend(&holders->waits.items[holders->waits.count - 1], wait))
        PV_PUSH(&holders->waits, wait);
}

static int by_gil_and_time(const void *left, const void *right)
{
    const struct pv_gil_span *a = left, *b = right;
    return PV_COMPARE(a->gil, b->gil) ?: PV_COMPARE(a->from, b->from);
}

void pv_gil_holders_forget(struct pv_gil_holders *holders, int64_t time)
{
    size_t kept = 0;
    PV_EACH (wait, &holders->waits)
        if (wait->to >= time)
            holders->waits.items[kept++] = *wait;
    holders->waits.count = kept;
}

void pv_gil_holders_sort(struct pv_gil_holders *holders)
{
    PV_SORT(&holders->waits, by_gil_and_time);
    size_t kept = 0;
    PV_EACH (wait, &holders->waits)
        if (!kept || !extend(&holders->waits.items[kept - 1], *wait))
            holders->waits.items[kept++] = *wait;
    holders->waits.count = kept;
}

int64_t pv_gil_holders_first_wanted(const struct pv_gil_holders *holders, struct pv_gil_span held)
{
    const struct pv_gil_span *waits = holders->waits.items;
    size_t low = 0;
    for (size_t high = holders->waits.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (waits[middle].gil != held.gil ? waits[middle].gil < held.gil
                                          : waits[middle].to <= held.from)
            low = middle + 1;
        else
            high = middle;
    }
    bool overlaps =
        low < holders->waits.count && waits[low].gil == held.gil && waits[low].from < held.to;
    return overlaps ? PV_MAX(waits[low].from, held.from) : INT64_MAX;
}

void pv_gil_holders_note_holder(struct pv_gil_holders *holders, struct pv_gil_holder holder)
{
    if (holders->holders.count == HOLDER_LIMIT) {
        holders->holders.count = 0;
        pv_map_clear(&holders->holder_places);
    }
    uint64_t *place = pv_map_slot(&holders->holder_places, holder.span.gil);
    if (!*place) {
        PV_PUSH(&holders->holders, holder);
        *place = holders->holders.count;
    }
    holders->holders.items[*place - 1] = holder;
}

const struct pv_link *pv_gil_holders_find(const struct pv_gil_holders *holders,
                                          struct pv_gil_span wait)
{
    const uint64_t *place = pv_map_find(&holders->holder_places, wait.gil);
    const struct pv_gil_holder *holder = place ? &holders->holders.items[*place - 1] : NULL;
    return holder && holder->span.from < wait.to && wait.from < holder->span.to ? &holder->link
                                                                                : NULL;
}

void pv_gil_holders_release(struct pv_gil_holders *holders)
{
    PV_ARRAY_RELEASE(&holders->waits);
    PV_ARRAY_RELEASE(&holders->holders);
    pv_map_release(&holders->holder_places);
}
