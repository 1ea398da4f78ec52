#include "sampler/schedule.h"

#include <sys/prctl.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/scope.h"
#include "base/timeslice.h"

/* How many whole periods fit in a span, without overflow however long that is. */
static uint64_t periods_in(int64_t span, uint32_t rate)
{
    return (uint64_t)(span / PV_SECOND * rate + span % PV_SECOND * rate / PV_SECOND);
}

void pv_schedule_init(struct pv_schedule *schedule, int64_t start, uint32_t rate, int64_t duration)
{
    *schedule = (struct pv_schedule){
        .start = start,
        .rate = rate,
        .slot_count = duration ? periods_in(duration - 1, rate) + 1 : UINT64_MAX,
        .seed = (uint64_t)start,
    };
}

int64_t pv_schedule_slot_start(const struct pv_schedule *schedule, uint64_t slot)
{
    return schedule->start + (int64_t)(slot / schedule->rate) * PV_SECOND +
           (int64_t)(slot % schedule->rate) * PV_SECOND / schedule->rate;
}

uint64_t pv_schedule_slots_by(const struct pv_schedule *schedule, int64_t time)
{
    return PV_MIN(periods_in(time - schedule->start, schedule->rate) + 1, schedule->slot_count);
}

int64_t pv_schedule_deadline(const struct pv_schedule *schedule)
{
    uint64_t random = pv_hash_bytes(&schedule->slot, sizeof(schedule->slot), schedule->seed);
    uint64_t period = (uint64_t)PV_SECOND / schedule->rate;
    /* The first tick is what the duration counts from. */
    return pv_schedule_slot_start(schedule, schedule->slot) +
           (schedule->slot ? (int64_t)(random % period) : 0);
}

uint64_t pv_schedule_skip_missed(struct pv_schedule *schedule, int64_t now)
{
    uint64_t current = periods_in(now - schedule->start, schedule->rate);
    if (current <= schedule->slot + 1)
        return 0;
    uint64_t missed = PV_MIN(current, schedule->slot_count) - schedule->slot;
    schedule->slot += missed;
    return missed;
}

void pv_schedule_be_punctual(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    pv_timeslice_request(300 * PV_MICROSECOND);
}
