/* Finds the samples of a wall profile in which a thread only waited for work, as a pool's does.
 *
 * The stack decides, so the answer is the same whether or not threads are kept apart, and a pool's
 * thread counts for as long as it has a job. A sleeping thread is idle if it is
 * - a background thread or a worker process, with none of the user's code in its stack, whose outer
 *   loop waits for a queue, an event or a selector;
 * - the same, but with a target function of the user's that itself waits in Queue.get(), unless the
 *   rest of the program is stuck on locks too;
 * - a native thread of a Python process that waits on a futex or sleeps.
 * No other wait is idle, and if all samples would be, none is. */
#pragma once

#include "profile/model/profile.h"

struct pv_idle_stack;

/* Set `profile`, and leave the rest zero. */
struct pv_idle {
    const struct pv_profile *profile;
    PV_ARRAY(bool) totals;                 /* by index; empty if none is idle */
    uint64_t samples;                      /* of those that are */
    PV_ARRAY(uint8_t) roles;               /* by frame */
    PV_ARRAY(struct pv_idle_stack) stacks; /* by id */
};

/* Judges the totals that the profile has now. */
void pv_idle_update(struct pv_idle *idle);
void pv_idle_release(struct pv_idle *idle);

/* `total` points into the profile's totals. */
static inline bool pv_idle_has(const struct pv_idle *idle, const struct pv_total *total)
{
    return idle->totals.count && idle->totals.items[total - idle->profile->totals.items];
}
