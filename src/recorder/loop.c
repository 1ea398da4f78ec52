#include "recorder/loop.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/log.h"
#include "recorder/schedule.h"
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

/* False if a signal asks for the end. */
static bool sleep_until(const struct pv_loop *loop, int64_t deadline)
{
    struct pv_engine *engine = loop->sampler->engine;
    for (;;) {
        bool needs_attention = engine->kind->needs_attention(engine);
        enum pv_wake wake = pv_signals_wait(loop->signals, deadline, needs_attention);
        if (needs_attention)
            engine->kind->attend(engine);
        if (wake == PV_WAKE_DEADLINE || wake == PV_WAKE_STOP)
            return wake == PV_WAKE_DEADLINE;
        if (wake == PV_WAKE_SUSPEND) {
            engine->kind->step_back(engine);
            suspend(loop);
        }
    }
}

static struct pv_error *await_runtime(const struct pv_loop *loop)
{
    int64_t start = pv_clock_now();
    bool has_spoken = false;
    while (!pv_sampler_search(loop->sampler)) {
        int64_t now = pv_clock_now();
        int64_t gap = PV_MIN(PV_MAX((now - start) / 50, SHORTEST_SEARCH_GAP), LONGEST_SEARCH_GAP);
        if (pv_sampler_has_ended(loop->sampler) || pv_sampler_is_hopeless(loop->sampler) ||
            (loop->patience && now - start >= loop->patience) || !sleep_until(loop, now + gap))
            return pv_sampler_no_runtime(loop->sampler);
        if (!has_spoken && now - start >= QUIET_WAIT) {
            pv_log_note("waiting for Python to start in process %d",
                        pv_family_root(&loop->sampler->family)->process->pid);
            has_spoken = true;
        }
    }
    return NULL;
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
    if (loop->announces_start)
        dprintf(STDOUT_FILENO, "%" PRId64 "\n", schedule->start);
}

static void tick_until_end(const struct pv_loop *loop, struct pv_schedule *schedule, int64_t end,
                           struct pv_progress *progress)
{
    struct pv_run *run = &loop->profile->run;
    int64_t visit = next_visit_after(loop, schedule->start);
    int64_t deadline = PV_MIN(pv_schedule_deadline(schedule), end);
    while (sleep_until(loop, PV_MIN(deadline, visit))) {
        int64_t now = pv_clock_now();
        if (now >= deadline) {
            run->losses[PV_LOSS_MISSED_TICK] += pv_schedule_skip_missed(schedule, now);
            if (schedule->slot >= schedule->slot_count)
                return;
            pv_sampler_tick(loop->sampler, pv_schedule_slot_start(schedule, schedule->slot++),
                            deadline);
            if (pv_sampler_has_ended(loop->sampler))
                return;
            if (run->ticks++ == 0)
                announce_start(loop, schedule);
            deadline = PV_MIN(pv_schedule_deadline(schedule), end);
        }
        run->duration = now - schedule->start;
        pv_progress_update(progress, run);
        if (!visit_listener(loop, now, &visit))
            return;
    }
}

/* For an engine whose own timers tick. */
static void collect_until_end(const struct pv_loop *loop, const struct pv_schedule *schedule,
                              int64_t end, struct pv_progress *progress)
{
    struct pv_run *run = &loop->profile->run;
    struct pv_sampler *sampler = loop->sampler;
    const struct pv_engine *engine = sampler->engine;
    PV_AUTO_FD int exit_fd =
        (int)syscall(SYS_pidfd_open, pv_family_root(&sampler->family)->process->pid, 0);
    int64_t now = schedule->start;
    int64_t visit = next_visit_after(loop, now);
    for (enum pv_wake wake = PV_WAKE_DEADLINE; wake != PV_WAKE_STOP && now < end;) {
        pv_sampler_tick(sampler, now, now);
        if (now == schedule->start)
            announce_start(loop, schedule);
        if (pv_sampler_has_ended(sampler) || !visit_listener(loop, now, &visit))
            break;
        pv_progress_update(progress, run);
        int64_t deadline = PV_MIN(now + engine->patience, PV_MIN(visit, end));
        wake = pv_signals_wait_or_poll(loop->signals, deadline, engine->wake_fd, exit_fd);
        if (wake == PV_WAKE_SUSPEND)
            suspend(loop);
        now = PV_MIN(pv_clock_now(), end);
        run->ticks = pv_schedule_slots_by(schedule, now);
        run->duration = now - schedule->start;
    }
}

static void run_until_end(const struct pv_loop *loop, struct pv_schedule *schedule)
{
    struct pv_run *run = &loop->profile->run;
    PV_AUTO(pv_progress) progress = {0};
    if (loop->shows_progress)
        pv_progress_begin(&progress, loop->duration);
    int64_t end = loop->duration ? schedule->start + loop->duration : INT64_MAX;
    if (loop->sampler->engine->is_self_timed) {
        collect_until_end(loop, schedule, end, &progress);
    } else {
        tick_until_end(loop, schedule, end, &progress);
        run->duration = pv_clock_now() - schedule->start;
    }
}

struct pv_error *pv_loop_run(const struct pv_loop *loop)
{
    pv_schedule_be_punctual();
    PV_TRY(await_runtime(loop));
    if (loop->listener.begin)
        loop->listener.begin(loop->listener.context);

    struct pv_run *run = &loop->profile->run;
    struct pv_schedule schedule;
    pv_schedule_init(&schedule, pv_clock_now(), loop->rate, loop->duration);
    loop->sampler->resolver.first_tick = schedule.start;
    run->rate = loop->rate;
    run->started = pv_clock_read(CLOCK_REALTIME);
    run_until_end(loop, &schedule);
    pv_sampler_finish(loop->sampler, schedule.start + run->duration);
    return NULL;
}
