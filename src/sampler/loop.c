#include "sampler/loop.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/log.h"
#include "sampler/schedule.h"
#include "ui/progress.h"

/* An interpreter starts within milliseconds, so the first looks for it come close together. */
#define SHORTEST_SEARCH_GAP (500 * PV_MICROSECOND)
#define LONGEST_SEARCH_GAP (10 * PV_MILLISECOND)
#define QUIET_WAIT PV_SECOND

static void suspend(const struct pv_loop *loop)
{
    if (loop->listener.step_back)
        loop->listener.step_back(loop->listener.context);
    pv_signals_suspend();
}

static enum pv_wake wait_and_attend(const struct pv_loop *loop, int64_t deadline)
{
    struct pv_engine *engine = loop->sampler->engine;
    bool needs_attention = engine->kind->needs_attention(engine);
    enum pv_wake wake = pv_signals_wait(loop->signals, deadline, needs_attention);
    if (needs_attention)
        engine->kind->attend(engine);
    return wake;
}

static enum pv_wake wait_and_tend(const struct pv_loop *loop, int64_t deadline)
{
    const struct pv_engine *engine = loop->sampler->engine;
    int64_t until = PV_MIN(deadline, pv_clock_now() + engine->patience);
    enum pv_wake wake = pv_signals_wait_or_poll(loop->signals, until, engine->wake_fd, -1);
    if (wake != PV_WAKE_DEADLINE && wake != PV_WAKE_READABLE)
        return wake;
    int64_t now = pv_clock_now();
    if (now >= deadline)
        return PV_WAKE_DEADLINE;
    pv_sampler_tend(loop->sampler, now);
    return PV_WAKE_READABLE;
}

/* False if a signal asks for the end. */
static bool sleep_until(const struct pv_loop *loop, int64_t deadline)
{
    struct pv_engine *engine = loop->sampler->engine;
    bool tends = engine->kind->tend && loop->sampler->tree.reach != PV_REACH_NONE;
    for (;;) {
        pv_launch_collect(loop->launch);
        enum pv_wake wake = tends ? wait_and_tend(loop, deadline) : wait_and_attend(loop, deadline);
        if (wake == PV_WAKE_DEADLINE || wake == PV_WAKE_STOP)
            return wake == PV_WAKE_DEADLINE;
        if (wake == PV_WAKE_SUSPEND) {
            engine->kind->step_back(engine);
            suspend(loop);
        }
    }
}

/* False, with the reason in `*end`, if none came. */
static bool await_runtime(const struct pv_loop *loop, enum pv_loop_end *end)
{
    int64_t start = pv_clock_now();
    bool has_spoken = false;
    while (!pv_sampler_search(loop->sampler)) {
        int64_t now = pv_clock_now();
        int64_t gap = PV_MIN(PV_MAX((now - start) / 50, SHORTEST_SEARCH_GAP), LONGEST_SEARCH_GAP);
        if (!has_spoken && now - start >= QUIET_WAIT) {
            pv_log_note("waiting for Python to start in process %d",
                        loop->sampler->tree.root->process->pid);
            has_spoken = true;
        }
        if (pv_sampler_has_ended(loop->sampler))
            *end = PV_LOOP_END_EXIT;
        else if (pv_sampler_is_hopeless(loop->sampler))
            *end = PV_LOOP_END_FAILURE;
        else if (loop->patience && now - start >= loop->patience)
            *end = PV_LOOP_END_TIME;
        else if (!sleep_until(loop, now + gap))
            *end = PV_LOOP_END_SIGNAL;
        else
            continue;
        return false;
    }
    return true;
}

static int64_t next_visit_after(const struct pv_loop *loop, int64_t now)
{
    return loop->listener.attend ? now + loop->listener.gap : INT64_MAX;
}

/* False if the listener asks for the end. */
static bool visit_listener(const struct pv_loop *loop, int64_t now, int64_t *due)
{
    if (now < *due)
        return true;
    *due = next_visit_after(loop, now);
    return loop->listener.attend(loop->listener.context);
}

static void announce_start(const struct pv_loop *loop, const struct pv_schedule *schedule)
{
    if (!loop->announces_start)
        return;
    printf("%" PRId64 "\n", schedule->start);
    fflush(stdout);
}

static enum pv_loop_end tick_until_end(const struct pv_loop *loop, struct pv_schedule *schedule,
                                       int64_t end, struct pv_progress *progress)
{
    struct pv_run *run = &loop->profile->run;
    int64_t visit = next_visit_after(loop, schedule->start);
    int64_t deadline = PV_MIN(pv_schedule_deadline(schedule), end);
    while (sleep_until(loop, PV_MIN(deadline, visit))) {
        int64_t now = pv_clock_now();
        if (now >= deadline) {
            run->losses[PV_LOSS_MISSED_TICK] += pv_schedule_skip_missed(schedule, now);
            if (schedule->slot >= schedule->slot_count)
                return PV_LOOP_END_TIME;
            pv_sampler_tick(loop->sampler, pv_schedule_slot_start(schedule, schedule->slot++),
                            deadline);
            if (pv_sampler_has_ended(loop->sampler))
                return PV_LOOP_END_EXIT;
            if (run->ticks++ == 0)
                announce_start(loop, schedule);
            deadline = PV_MIN(pv_schedule_deadline(schedule), end);
        }
        run->duration = now - schedule->start;
        pv_progress_update(progress, run);
        pv_busy_children_check(loop->busy_children, &loop->sampler->tree, now);
        if (!visit_listener(loop, now, &visit))
            return PV_LOOP_END_LISTENER;
    }
    return PV_LOOP_END_SIGNAL;
}

/* For an engine whose own timers tick. */
static enum pv_loop_end collect_until_end(const struct pv_loop *loop,
                                          const struct pv_schedule *schedule, int64_t end,
                                          struct pv_progress *progress)
{
    struct pv_run *run = &loop->profile->run;
    struct pv_sampler *sampler = loop->sampler;
    const struct pv_engine *engine = sampler->engine;
    const struct pv_target *root = sampler->tree.root;
    PV_AUTO_FD int exit_fd = (int)syscall(SYS_pidfd_open, root->process->pid, 0);
    int64_t visit = next_visit_after(loop, schedule->start);
    for (int64_t now = schedule->start; now < end;) {
        pv_sampler_tick(sampler, now, now);
        if (now == schedule->start)
            announce_start(loop, schedule);
        if (pv_sampler_has_ended(sampler))
            return PV_LOOP_END_EXIT;
        if (!visit_listener(loop, now, &visit))
            return PV_LOOP_END_LISTENER;
        pv_progress_update(progress, run);
        pv_busy_children_check(loop->busy_children, &sampler->tree, now);
        pv_launch_collect(loop->launch);
        int64_t deadline = PV_MIN(now + engine->patience, PV_MIN(visit, end));
        enum pv_wake wake = pv_signals_wait_or_poll(
            loop->signals, PV_MIN(deadline, loop->busy_children->next_check), engine->wake_fd,
            root->has_ended ? -1 : exit_fd);
        if (wake == PV_WAKE_SUSPEND)
            suspend(loop);
        now = PV_MIN(pv_clock_now(), end);
        run->ticks = pv_schedule_slots_by(schedule, now);
        run->duration = now - schedule->start;
        if (wake == PV_WAKE_STOP)
            return PV_LOOP_END_SIGNAL;
    }
    return PV_LOOP_END_TIME;
}

static enum pv_loop_end run_until_end(const struct pv_loop *loop, struct pv_schedule *schedule)
{
    PV_AUTO(pv_progress) progress = {0};
    if (loop->shows_progress)
        pv_progress_begin(&progress, loop->duration);
    int64_t deadline = loop->duration ? schedule->start + loop->duration : INT64_MAX;
    if (loop->sampler->engine->is_self_timed)
        return collect_until_end(loop, schedule, deadline, &progress);
    enum pv_loop_end end = tick_until_end(loop, schedule, deadline, &progress);
    int64_t stopped = end == PV_LOOP_END_SIGNAL ? loop->signals->stopped_at : pv_clock_now();
    loop->profile->run.duration = stopped - schedule->start;
    return end;
}

struct pv_error *pv_loop_run(const struct pv_loop *loop, enum pv_loop_end *end)
{
    pv_schedule_be_punctual();
    if (!await_runtime(loop, end))
        return pv_sampler_no_runtime(loop->sampler);
    struct pv_run *run = &loop->profile->run;
    run->rate = loop->rate;
    run->started = pv_clock_read(CLOCK_REALTIME);
    pv_busy_children_check(loop->busy_children, &loop->sampler->tree, pv_clock_now());
    if (loop->listener.begin)
        loop->listener.begin(loop->listener.context);

    struct pv_schedule schedule;
    pv_schedule_init(&schedule, pv_clock_now(), loop->rate, loop->duration);
    loop->sampler->resolver.first_tick = schedule.start;
    run->started = pv_clock_read(CLOCK_REALTIME);
    *end = run_until_end(loop, &schedule);
    pv_sampler_finish(loop->sampler, schedule.start + run->duration);
    /* eBPF can move a sample to a free slot just past the end, which a reader takes for the end. */
    run->duration = PV_MAX(run->duration, loop->sampler->resolver.latest_sample);
    return NULL;
}
