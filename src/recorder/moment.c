#include "recorder/moment.h"

#include "base/clock.h"
#include "recorder/signals.h"

struct pv_error *pv_moment_take(pid_t pid, const struct pv_sampler_options *options,
                                struct pv_profile *profile)
{
    PV_AUTO(pv_signals) signals = {0};
    pv_signals_hold(&signals);
    PV_AUTO(pv_sampler) sampler = {0};
    PV_TRY(pv_sampler_open(&sampler, pid, options, profile));
    if (!pv_sampler_search(&sampler))
        return pv_sampler_no_runtime(&sampler);
    sampler.resolver.first_tick = pv_clock_now();
    pv_sampler_tick(&sampler, sampler.resolver.first_tick);
    profile->run.ticks = 1;
    if (profile->run.samples == 0 && pv_sampler_has_ended(&sampler))
        return pv_error_new(PV_GONE, "process %d ended while it was being read", pid);
    return NULL;
}
