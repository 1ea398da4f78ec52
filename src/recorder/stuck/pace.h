/* Spaces out a task that recurs, so that it takes a tiny share of a CPU. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/scope.h"

/* A task takes one part in this many. There are a few, and together they stay under 0.1%. */
#define PV_PACE_SHARE 4000

/* All zeros is due. */
struct pv_pace {
    int64_t due;
    int64_t costs[3]; /* the last ones, in CPU time */
    unsigned count;
};

/* After a turn. The least of the last costs counts, as finding an interpreter does not recur. */
static inline void pv_pace_note(struct pv_pace *pace, int64_t cost, int64_t shortest,
                                int64_t longest)
{
    pace->costs[pace->count++ % PV_COUNT(pace->costs)] = cost;
    for (size_t i = 0; i < PV_COUNT(pace->costs); i++)
        cost = PV_MIN(cost, pace->costs[i]);
    pace->due = pv_clock_now() + PV_MIN(PV_MAX(cost * PV_PACE_SHARE, shortest), longest);
}
