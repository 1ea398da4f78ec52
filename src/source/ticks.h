/* The moments of the ticks, for a source that is not woken at each. Needs no libc.
 *
 * As in sampler/schedule.h, each slot of one period has its tick at a random moment within it, so a
 * program with a rhythm is seen in all its phases. The kernel and user space work out the same. */
#pragma once

#include <linux/types.h>

#define PV_TICKS_INLINE static inline __attribute__((always_inline))
#define PV_TICKS_SECOND 1000000000ULL

struct pv_ticks {
    __u64 origin; /* the start of slot 0, on the monotonic clock */
    __u64 rate;
};

/* `time` is not before the origin. */
PV_TICKS_INLINE __u64 pv_ticks_slot_of(struct pv_ticks ticks, __u64 time)
{
    __u64 span = time - ticks.origin;
    return span / PV_TICKS_SECOND * ticks.rate +
           span % PV_TICKS_SECOND * ticks.rate / PV_TICKS_SECOND;
}

PV_TICKS_INLINE __u64 pv_ticks_slot_start(struct pv_ticks ticks, __u64 slot)
{
    return ticks.origin + slot / ticks.rate * PV_TICKS_SECOND +
           slot % ticks.rate * PV_TICKS_SECOND / ticks.rate;
}

PV_TICKS_INLINE __u64 pv_ticks_moment(struct pv_ticks ticks, __u64 slot)
{
    const __u64 golden_ratio = 0x9e3779b97f4a7c15;
    __u64 random = (ticks.origin + slot) * golden_ratio;
    random = (random ^ random >> 32) * golden_ratio;
    return pv_ticks_slot_start(ticks, slot) + (random >> 16) % (PV_TICKS_SECOND / ticks.rate);
}

/* How many ticks come before `time`, which is also the number of the next. */
PV_TICKS_INLINE __u64 pv_ticks_before(struct pv_ticks ticks, __u64 time)
{
    if (time <= ticks.origin)
        return 0;
    __u64 slot = pv_ticks_slot_of(ticks, time);
    return slot + (pv_ticks_moment(ticks, slot) < time);
}
