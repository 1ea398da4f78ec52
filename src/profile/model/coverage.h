/* When the samples of a profile that was merged from the agent's intervals were taken.
 *
 * Such a profile's duration is only the time that was sampled, while its bins follow the clock from
 * the run's start, gaps included. All of an interval's samples are in the bin of its middle. */
#pragma once

#include <stdint.h>

#include "base/array.h"

/* Nanoseconds since the epoch, in whole milliseconds. */
struct pv_interval {
    int64_t from, to;
};

/* All zeros for any other profile. */
struct pv_coverage {
    PV_ARRAY(struct pv_interval) intervals; /* by their starts; those of several hosts overlap */
    uint64_t unread;                        /* more intervals, of which no file could be read */
};

struct pv_coverage_sums {
    struct pv_interval whole; /* from the first start to the last end */
    int64_t sampled;          /* the rest of the whole is gaps */
    size_t gaps;
};

struct pv_coverage_sums pv_coverage_sums(const struct pv_coverage *coverage);

static inline int64_t pv_interval_middle(struct pv_interval interval)
{
    return interval.from + (interval.to - interval.from) / 2;
}
