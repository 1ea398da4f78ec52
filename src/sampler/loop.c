#include "sampler/loop.h"

#include "base/clock.h"
#include "base/watched/watched.h"
#include "sampler/schedule.h"

struct run {
    const struct pv_loop *loop;
    struct pv_schedule schedule;
    int64_t end;
    uint64_t earlier_slots; /* those of the intervals before this one */
};

enum pv_wake pv_loop_sleep(const struct pv_loop *loop, int64_t deadline)
{
    struct pv_sampler *sampler = loop->sampler;
    bool wants_sigchld = false;
    int fds[PV_SIGNALS_POLL_LIMIT] = {sampler->scope->wake_fd};
    size_t count = sampler->scope->wake_fd >= 0;
    PV_EACH (source, &sampler->engine.sources) {
        wants_sigchld |= (*source)->wants_sigchld;
        if ((*source)->wake_fd >= 0 && count < PV_COUNT(fds))
            fds[count++] = (*source)->wake_fd;
    }

    pv_watched_rest(deadline);
    enum pv_wake wake = count ? pv_signals_wait_or_poll(loop->signals, deadline, fds, count)
                              : pv_signals_wait(loop->signals, deadline, wants_sigchld);
    if (wants_sigchld)
        PV_EACH_SOURCE_DO(sampler, take_sigchld);
    if (wake == PV_WAKE_SUSPEND) {
        PV_EACH_SOURCE_DO(sampler, before_suspend);
        if (loop->listener.before_suspend)
            loop->listener.before_suspend(loop->listener.context);
        pv_signals_suspend();
    }
    return wake;
}

static int64_t deadline_of_sources(const struct pv_sampler *sampler)
{
    int64_t deadline = INT64_MAX;
    PV_EACH (source, &sampler->engine.sources)
        deadline = PV_MIN(deadline, (*source)->deadline);
    return deadline;
}

static bool is_self_timed(const struct run *run)
{
    return run->loop->sampler->engine.main->is_self_timed;
}

static void update_profile(const struct run *run, int64_t now)
{
    struct pv_resolver *resolver = &run->loop->sampler->resolver;
    resolver->profile->run.duration = now - resolver->first_tick;
    if (is_self_timed(run))
        resolver->profile->run.ticks =
            pv_schedule_slots_by(&run->schedule, now) - run->earlier_slots;
}

/* These take the step that is due, if any, and are false once the time is up. */
static bool step_on_schedule(struct run *run, enum pv_wake wake, int64_t now)
{
    struct pv_sampler *sampler = run->loop->sampler;
    struct pv_schedule *schedule = &run->schedule;
    struct pv_run *counters = &sampler->resolver.profile->run;
    int64_t due = PV_MIN(pv_schedule_deadline(schedule), run->end);
    if (now < due) {
        if (wake == PV_WAKE_READABLE || now >= deadline_of_sources(sampler))
            pv_sampler_step(sampler, (struct pv_step){false, now, now});
        return true;
    }
    counters->losses[PV_LOSS_MISSED_TICK] += pv_schedule_skip_missed(schedule, now);
    if (schedule->slot >= schedule->slot_count)
        return false;
    pv_sampler_step(
        sampler, (struct pv_step){true, pv_schedule_slot_start(schedule, schedule->slot++), due});
    counters->ticks += !sampler->scope->has_ended;
    return true;
}

static bool step_to_collect(const struct run *run, int64_t now)
{
    if (now < run->end)
        pv_sampler_step(run->loop->sampler, (struct pv_step){true, now, now});
    return now < run->end;
}

/* Returns when to come back. */
static int64_t advance_intervals(struct run *run, int64_t now)
{
    const struct pv_loop *loop = run->loop;
    if (!loop->intervals)
        return INT64_MAX;
    if (pv_intervals_advance(loop->intervals, loop->sampler, now))
        run->earlier_slots = pv_schedule_slots_by(&run->schedule, now);
    return loop->intervals->next_try;
}

static enum pv_loop_end run_until_end(struct run *run)
{
    const struct pv_loop *loop = run->loop;
    enum pv_wake wake = PV_WAKE_DEADLINE;
    for (int64_t now = run->schedule.start; wake != PV_WAKE_STOP; now = pv_clock_now()) {
        bool has_time =
            is_self_timed(run) ? step_to_collect(run, now) : step_on_schedule(run, wake, now);
        update_profile(run, is_self_timed(run) ? PV_MIN(now, run->end) : now);
        if (!has_time)
            return PV_LOOP_END_TIME;
        if (loop->sampler->scope->has_ended)
            return PV_LOOP_END_EXIT;

        int64_t deadline = loop->listener.attend(loop->listener.context, now);
        if (deadline == PV_LOOP_STOP)
            return PV_LOOP_END_LISTENER;
        deadline = PV_MIN(deadline, advance_intervals(run, now));
        deadline = PV_MIN(PV_MIN(deadline, deadline_of_sources(loop->sampler)), run->end);
        if (!is_self_timed(run))
            deadline = PV_MIN(deadline, pv_schedule_deadline(&run->schedule));
        wake = pv_loop_sleep(loop, deadline);
    }
    update_profile(run, PV_MIN(loop->signals->stopped_at, run->end));
    return PV_LOOP_END_SIGNAL;
}

enum pv_loop_end pv_loop_run(const struct pv_loop *loop)
{
    struct pv_sampler *sampler = loop->sampler;
    int64_t start = pv_sampler_start(sampler);
    struct run run = {loop, .end = loop->duration ? start + loop->duration : INT64_MAX};
    pv_schedule_init(&run.schedule, start, sampler->options.rate, loop->duration);
    if (loop->intervals)
        pv_intervals_start(loop->intervals, start);
    if (loop->listener.started)
        loop->listener.started(loop->listener.context);
    enum pv_loop_end end = run_until_end(&run);

    struct pv_run *counters = &sampler->resolver.profile->run;
    pv_sampler_finish(sampler, sampler->resolver.first_tick + counters->duration);
    /* eBPF can move a sample to a free slot just past the end, which a reader takes for the end. */
    counters->duration = PV_MAX(counters->duration, sampler->resolver.latest_sample);
    return end;
}
