#include "runtime/jit/ranges.h"

#include <string.h>

#include "base/alloc.h"

#define SIZE_LIMIT ((UINT64_C(1) << PV_RANGE_SIZE_BITS) - 1)

/* A part of pv_ranges.all. */
struct run {
    const struct pv_range *items;
    size_t count;
};

static pv_address end_of(const struct pv_range *range)
{
    return range->start + range->size;
}

static struct run run_at(const struct pv_ranges *ranges, size_t index)
{
    size_t first = ranges->runs.items[index];
    size_t end = index + 1 < ranges->runs.count ? ranges->runs.items[index + 1] : ranges->all.count;
    return (struct run){ranges->all.items + first, end - first};
}

/* Copies what `older` has within [from, to), and drops from it all that ends by `to`. */
static struct pv_range *copy_between(struct run *older, pv_address from, pv_address to,
                                     struct pv_range *out)
{
    for (; older->count && older->items->start < to; older->items++, older->count--) {
        const struct pv_range *range = older->items;
        pv_address start = PV_MAX(range->start, from), end = PV_MIN(end_of(range), to);
        if (start < end)
            *out++ = (struct pv_range){start, end - start, range->offset};
        if (end_of(range) > to)
            break;
    }
    return out;
}

static void merge_last_two(struct pv_ranges *ranges)
{
    struct run newer = run_at(ranges, ranges->runs.count - 1);
    struct run older = run_at(ranges, ranges->runs.count - 2);
    /* Each newer range may split an older one. */
    PV_AUTO_FREE struct pv_range *merged =
        pv_resize(NULL, older.count + 2 * newer.count, sizeof(*merged));
    struct pv_range *out = merged;
    pv_address done = 0;
    PV_EACH (range, &newer) {
        out = copy_between(&older, done, range->start, out);
        *out++ = *range;
        done = end_of(range);
    }
    size_t count = (size_t)(copy_between(&older, done, UINT64_MAX, out) - merged);
    size_t first = ranges->runs.items[--ranges->runs.count - 1];
    ranges->all.count = first + count;
    memcpy(PV_RESERVE(&ranges->all, first + count) + first, merged, count * sizeof(*merged));
}

static bool has_lopsided_runs(const struct pv_ranges *ranges)
{
    size_t count = ranges->runs.count;
    return count > 1 && 2 * run_at(ranges, count - 1).count >= run_at(ranges, count - 2).count;
}

void pv_ranges_add(struct pv_ranges *ranges, pv_address start, uint64_t size, uint64_t offset)
{
    if (!ranges->all.count || start < end_of(&ranges->all.items[ranges->all.count - 1])) {
        while (has_lopsided_runs(ranges))
            merge_last_two(ranges);
        PV_PUSH(&ranges->runs, ranges->all.count);
    }
    PV_PUSH(&ranges->all, (struct pv_range){start, PV_MIN(size, SIZE_LIMIT), offset});
}

bool pv_ranges_find(const struct pv_ranges *ranges, pv_address address, uint64_t *offset)
{
    for (size_t i = ranges->runs.count; i-- > 0;) {
        struct run run = run_at(ranges, i);
        size_t below = PV_COUNT_UP_TO(&run, start, address);
        if (below && address < end_of(&run.items[below - 1])) {
            *offset = run.items[below - 1].offset;
            return true;
        }
    }
    return false;
}

static size_t count_from(const struct pv_ranges *ranges, uint64_t offset)
{
    size_t count = 0;
    PV_EACH (range, &ranges->all)
        count += range->offset >= offset;
    return count;
}

void pv_ranges_keep_newest(struct pv_ranges *ranges, size_t count)
{
    while (ranges->runs.count > 1)
        merge_last_two(ranges);
    if (ranges->all.count <= count)
        return;
    uint64_t last_dropped = 0;
    for (uint64_t bit = UINT64_C(1) << (PV_RANGE_OFFSET_BITS - 1); bit; bit /= 2)
        if (count_from(ranges, last_dropped + bit) > count)
            last_dropped += bit;
    struct pv_ranges kept = {0};
    PV_EACH (range, &ranges->all)
        if (range->offset > last_dropped)
            pv_ranges_add(&kept, range->start, range->size, range->offset);
    pv_ranges_release(ranges);
    *ranges = kept;
}

void pv_ranges_release(struct pv_ranges *ranges)
{
    PV_ARRAY_RELEASE(&ranges->all);
    PV_ARRAY_RELEASE(&ranges->runs);
}
