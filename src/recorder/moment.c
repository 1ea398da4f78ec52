#include "recorder/moment.h"

#include "base/clock.h"
#include "recorder/signals.h"

static int compare_threads(const void *left, const void *right, void *context)
{
    const struct pv_profile *profile = context;
    const struct pv_profile_thread *a =
        &profile->threads.items[((const struct pv_sample *)left)->thread];
    const struct pv_profile_thread *b =
        &profile->threads.items[((const struct pv_sample *)right)->thread];
    /* Ids are handed out in a circle, from the first thread's on. */
    uint32_t first = (uint32_t)profile->processes.items[a->process].pid;
    return PV_COMPARE(a->process, b->process)
               ?: PV_COMPARE((uint32_t)a->tid - first, (uint32_t)b->tid - first);
}

struct pv_error *pv_moment_take(pid_t pid, const struct pv_sampler_options *options,
                                struct pv_profile *profile)
{
    PV_AUTO(pv_signals) signals = {0};
    pv_signals_hold(&signals);
    PV_AUTO(pv_sampler) sampler = {0};
    pv_sampler_init(&sampler, options, profile);
    PV_TRY(pv_sampler_open(&sampler, pid));
    if (!pv_sampler_search(&sampler))
        return pv_sampler_no_runtime(&sampler);
    sampler.resolver.first_tick = pv_clock_now();
    pv_sampler_tick(&sampler, sampler.resolver.first_tick);
    pv_sampler_finish(&sampler, pv_clock_now());

    /* A thread that was slow to stop came after younger ones. */
    if (profile->timeline.count)
        qsort_r(profile->timeline.items, profile->timeline.count, sizeof(struct pv_sample),
                compare_threads, profile);
    profile->run.ticks = 1;
    if (profile->run.samples == 0 && pv_sampler_has_ended(&sampler))
        return pv_error_new(PV_GONE, "process %d ended while it was being read", pid);
    return NULL;
}
