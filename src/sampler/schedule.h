/* When ticks are due.
 *
 * Time is cut into slots of one period, and each slot has its tick at a random moment within it.
 * So the rate does not drift, and a program with a rhythm of its own is seen in all its phases. */
#pragma once

#include <stdint.h>

struct pv_schedule {
    int64_t start;
    uint32_t rate;
    uint64_t slot;       /* of the next tick */
    uint64_t slot_count; /* UINT64_MAX without a duration */
    uint64_t seed;
};

/* `duration` is in nanoseconds, or 0 for none. */
void pv_schedule_init(struct pv_schedule *schedule, int64_t start, uint32_t rate, int64_t duration);

int64_t pv_schedule_slot_start(const struct pv_schedule *schedule, uint64_t slot);

/* How many slots have begun by `time`. */
uint64_t pv_schedule_slots_by(const struct pv_schedule *schedule, int64_t time);

/* The moment of the next tick. */
int64_t pv_schedule_deadline(const struct pv_schedule *schedule);

/* Gives up the ticks that are more than a slot overdue at `now`, and returns how many. */
uint64_t pv_schedule_skip_missed(struct pv_schedule *schedule, int64_t now);

/* Asks the kernel to wake this thread on time. Were it woken only when a busy target pauses, the
 * samples would favour those pauses. */
void pv_schedule_be_punctual(void);
