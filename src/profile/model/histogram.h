/* A histogram over time of each total's weight and values, for the HTML report's timeline.
 *
 * Time is cut into bins of one width. Whenever there are too many bins or cells, the width doubles.
 * So a long run loses resolution, and never a sample. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/map.h"

enum {
    PV_MOST_BINS = 4096,    /* more than a screen has pixels across */
    PV_MOST_CELLS = 300000, /* besides one for each total; 5 MB, and 3 MB of a report */
};

/* One type of value of one total in one bin. If times came out of order, there may be several. */
struct pv_cell {
    uint32_t total;
    uint16_t bin;
    uint16_t type; /* a pv_value_id: 0 for the weight */
    uint64_t amount;
};

/* All zeros is empty. */
struct pv_histogram {
    int64_t origin; /* the time at which the first bin starts */
    int64_t width;  /* nanoseconds; must be set before the first sample, and only grows */
    PV_ARRAY(struct pv_cell) cells;
    PV_ARRAY(uint32_t) latest;   /* by total: 1 + the index of the last cell of its weight, or 0 */
    struct pv_map latest_values; /* the same, by total and type */
};

#define PV_NO_TOTAL UINT32_MAX

/* The cell's `total` is an index of the profile's totals. Its `bin` is ignored. */
void pv_histogram_add(struct pv_histogram *bins, int64_t time, struct pv_cell cell);

/* The time at which the bin that holds `time` ends. */
int64_t pv_histogram_bin_end(const struct pv_histogram *bins, int64_t time);

/* Adds the cells of `part`, as if it began at the time `start`. `totals` gives the new index of
 * each of its totals, or PV_NO_TOTAL to leave that out. */
void pv_histogram_merge(struct pv_histogram *bins, const struct pv_histogram *part, int64_t start,
                        const uint32_t *totals);

void pv_histogram_release(struct pv_histogram *bins);
