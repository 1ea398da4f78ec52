/* Puts the moments at which the timers fired on the ticks' grid, where outputs expect samples. */
#pragma once

#include "base/clock.h"
#include "source/target.h"
#include "source/ticks.h"

struct pv_tick_grid {
    int64_t origin; /* the first tick */
    uint32_t rate;
};

static inline int64_t pv_tick_grid_period(const struct pv_tick_grid *grid)
{
    return PV_SECOND / grid->rate;
}

static inline struct pv_ticks pv_tick_grid_ticks(const struct pv_tick_grid *grid)
{
    return (struct pv_ticks){(__u64)grid->origin, grid->rate};
}

/* The start of the slot that holds `time`, which is not before the origin. */
static inline int64_t pv_tick_grid_start(const struct pv_tick_grid *grid, int64_t time)
{
    struct pv_ticks ticks = pv_tick_grid_ticks(grid);
    return (int64_t)pv_ticks_slot_start(ticks, pv_ticks_slot_of(ticks, (__u64)time));
}

/* The time for a thread's next capture. A thread that changes its CPU can be sampled twice in a
 * slot, and not at all in the next, so a capture may move up a little to a slot that is free. */
static inline int64_t pv_tick_grid_claim(const struct pv_tick_grid *grid,
                                         struct pv_tracked_thread *tracked, int64_t slot)
{
    int64_t period = pv_tick_grid_period(grid);
    if (tracked->last_time < slot)
        tracked->last_time = slot;
    else if (tracked->last_time <= slot + period)
        tracked->last_time = pv_tick_grid_start(grid, tracked->last_time + period + period / 2);
    return tracked->last_time;
}
