#include "profile/model/ongoing.h"

uint32_t pv_ongoing_waits_reserve(struct pv_profile *profile)
{
    if (profile->free_ongoing.count)
        return profile->free_ongoing.items[--profile->free_ongoing.count];
    PV_PUSH(&profile->ongoing, (struct pv_ongoing_wait){0});
    return (uint32_t)profile->ongoing.count;
}

void pv_ongoing_waits_open(struct pv_profile *profile, uint32_t place,
                           const struct pv_sample *sample)
{
    profile->ongoing.items[place - 1] = (struct pv_ongoing_wait){
        sample->time,    sample->thread, sample->stack,    sample->labels,
        sample->request, sample->state,  sample->category, .is_open = true};
}

void pv_ongoing_waits_close(struct pv_profile *profile, uint32_t place)
{
    profile->ongoing.items[place - 1] = (struct pv_ongoing_wait){0};
    PV_PUSH(&profile->free_ongoing, place);
}

struct pv_sample pv_ongoing_waits_sample(const struct pv_run *run,
                                         const struct pv_ongoing_wait *wait)
{
    int64_t period = pv_run_period(run), length = run->duration - wait->time;
    int64_t ticks = wait->is_open && period && length >= 0 ? length / period + 1 : 0;
    return (struct pv_sample){wait->time,
                              wait->thread,
                              wait->stack,
                              wait->state,
                              wait->category,
                              .weight = (uint32_t)PV_MIN(ticks, (int64_t)UINT32_MAX),
                              .labels = wait->labels,
                              .request = wait->request,
                              .waits = 1};
}

uint64_t pv_ongoing_waits_ticks(const struct pv_profile *profile)
{
    uint64_t ticks = 0;
    PV_EACH (wait, &profile->ongoing)
        ticks += pv_ongoing_waits_sample(&profile->run, wait).weight;
    return ticks;
}
