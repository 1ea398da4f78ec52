#include "profile/model/histogram.h"

#include <stdbool.h>
#include <string.h>

/* Returns 1 + the index of the cell that has it now. `latest` is the same from the last call. */
static uint32_t add_after(struct pv_histogram *bins, uint32_t latest, struct pv_cell cell)
{
    if (latest && bins->cells.items[latest - 1].bin == cell.bin) {
        bins->cells.items[latest - 1].amount += cell.amount;
        return latest;
    }
    PV_PUSH(&bins->cells, cell);
    return (uint32_t)bins->cells.count;
}

static void add_cell(struct pv_histogram *bins, struct pv_cell cell)
{
    if (cell.type == 0) {
        bins->latest.items[cell.total] = add_after(bins, bins->latest.items[cell.total], cell);
    } else {
        uint64_t *latest = pv_map_slot(&bins->latest_values, pv_map_pair(cell.total, cell.type));
        *latest = add_after(bins, (uint32_t)*latest, cell);
    }
}

/* In place and in one pass, as it happens between two ticks. */
static void widen(struct pv_histogram *bins)
{
    size_t count = bins->cells.count;
    bins->width *= 2;
    bins->cells.count = 0;
    pv_map_clear(&bins->latest_values);
    memset(bins->latest.items, 0, bins->latest.count * sizeof(*bins->latest.items));
    for (size_t i = 0; i < count; i++) {
        struct pv_cell cell = bins->cells.items[i];
        cell.bin /= 2;
        add_cell(bins, cell);
    }
}

static bool is_full(const struct pv_histogram *bins)
{
    return bins->cells.count >= PV_MOST_CELLS + bins->latest.count + bins->latest_values.count &&
           bins->width < INT64_MAX / 2;
}

void pv_histogram_add(struct pv_histogram *bins, int64_t time, struct pv_cell cell)
{
    while (bins->latest.count <= cell.total)
        PV_PUSH(&bins->latest, 0);
    time = PV_MAX(time - bins->origin, 0);
    while (time / bins->width >= PV_MOST_BINS || is_full(bins))
        widen(bins);
    cell.bin = (uint16_t)(time / bins->width);
    add_cell(bins, cell);
}

int64_t pv_histogram_bin_end(const struct pv_histogram *bins, int64_t time)
{
    return bins->origin + (PV_MAX(time - bins->origin, 0) / bins->width + 1) * bins->width;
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
    pv_map_release(&bins->latest_values);
}
