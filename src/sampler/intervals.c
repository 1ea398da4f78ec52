#include "sampler/intervals.h"

#include <stdlib.h>

#include "base/clock.h"

/* A few names take less, and the kernel's buffer holds far more. */
#define SETTLING_PATIENCE (10 * PV_MILLISECOND)

/* A large library can delay its names for longer than an interval's end is put off. */
#define LONGEST_DELAY (2 * PV_SECOND)
#define RETRY_GAP (20 * PV_MILLISECOND)

void pv_intervals_start(struct pv_intervals *intervals, int64_t start)
{
    intervals->next_try = intervals->due = start + intervals->length;
}

/* The wall clock can be set, and stands for more than the monotonic one after a suspension. */
static int64_t start_after(const struct pv_run *run)
{
    int64_t end = run->started + run->duration, now = pv_clock_read(CLOCK_REALTIME);
    return llabs(now - end) < PV_SECOND ? end : now;
}

bool pv_intervals_advance(struct pv_intervals *intervals, struct pv_sampler *sampler, int64_t now)
{
    if (now < intervals->due)
        return false;
    if (!pv_resolver_settle(&sampler->resolver, SETTLING_PATIENCE) &&
        now - intervals->due < LONGEST_DELAY) {
        intervals->next_try = pv_clock_now() + RETRY_GAP;
        return false;
    }
    struct pv_profile *done = sampler->resolver.profile;
    struct pv_profile *next = intervals->open(intervals->context);
    next->run.started = start_after(&done->run);
    pv_sampler_cut(sampler, next, now);
    intervals->close(intervals->context, done);

    intervals->due += ((now - intervals->due) / intervals->length + 1) * intervals->length;
    intervals->next_try = intervals->due;
    return true;
}
