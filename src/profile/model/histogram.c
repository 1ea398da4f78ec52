#include "profile/model/histogram.h"

#include <stdbool.h>
#include <string.h>

static void add_cell(struct pv_histogram *bins, struct pv_cell cell)
{
    uint32_t *latest = &bins->latest.items[cell.total];
    if (*latest && bins->cells.items[*latest - 1].bin == cell.bin) {
        bins->cells.items[*latest - 1].count += cell.count;
        bins->cells.items[*latest - 1].growth += cell.growth;
        return;
    }
    PV_PUSH(&bins->cells, cell);
    *latest = (uint32_t)bins->cells.count;
}

/* In place and in one pass, as it happens between two ticks. */
static void widen(struct pv_histogram *bins)
{
    size_t count = bins->cells.count;
    bins->width *= 2;
    bins->cells.count = 0;
    memset(bins->latest.items, 0, bins->latest.count * sizeof(*bins->latest.items));
    for (size_t i = 0; i < count; i++) {
        struct pv_cell cell = bins->cells.items[i];
        cell.bin /= 2;
        add_cell(bins, cell);
    }
}

static bool is_full(const struct pv_histogram *bins)
{
    return bins->cells.count >= PV_MOST_CELLS + bins->latest.count && bins->width < INT64_MAX / 2;
}

void pv_histogram_add(struct pv_histogram *bins, int64_t time, struct pv_cell cell)
{
    while (bins->latest.count <= cell.total)
        PV_PUSH(&bins->latest, 0);
    time = PV_MAX(time - bins->origin, 0);
    while (time / bins->width >= PV_MOST_BINS || is_full(bins))
        widen(bins);
    cell.bin = (uint32_t)(time / bins->width);
    add_cell(bins, cell);
}

void pv_histogram_merge(struct pv_histogram *bins, const struct pv_histogram *part, int64_t start,
                        const uint32_t *totals)
{
    if (bins->cells.count == 0)
        bins->width = part->width;
    while (bins->width < part->width)
        widen(bins);
    PV_EACH (original, &part->cells) {
        struct pv_cell cell = *original;
        cell.total = totals[cell.total];
        if (cell.total != PV_NO_TOTAL)
            pv_histogram_add(bins, start + cell.bin * part->width + part->width / 2, cell);
    }
}

void pv_histogram_release(struct pv_histogram *bins)
{
    PV_ARRAY_RELEASE(&bins->cells);
    PV_ARRAY_RELEASE(&bins->latest);
}
