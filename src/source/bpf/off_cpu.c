#include "source/bpf/off_cpu.h"

enum {
    /* The timers start a period late, and may have yet to fire in this one. */
    USUAL_LAG = 2
};

void pv_off_cpu_init(struct pv_off_cpu *off_cpu, const struct pv_engine_options *options,
                     const struct pv_tick_grid *grid)
{
    *off_cpu = (struct pv_off_cpu){
        .reader = {.only_if_still = true,
                   .only_if_attached = options->interest == PV_INTEREST_ATTACHED},
        .sink = options->sink,
        .grid = grid,
    };
}

/* False if the thread is on a CPU after all, or the runtime has gone. */
static bool read_still(struct pv_off_cpu *off_cpu, struct pv_capture *capture)
{
    if (pv_thread_reader_read(&off_cpu->reader, capture, false) == PV_READING_NO_RUNTIME) {
        pv_target_drop_runtime(capture->target);
        return false;
    }
    bool may_be_moving = capture->thread->activity == PV_ACTIVITY_RUNNING;
    bool has_stack = capture->loss == PV_LOSS_NONE || capture->loss == PV_LOSS_TRUNCATED;
    capture->tracked->is_captured = has_stack && !may_be_moving;
    return has_stack || !may_be_moving;
}

static void capture_thread(struct pv_off_cpu *off_cpu, struct pv_target *target,
                           struct pv_thread *thread, int64_t time)
{
    if (pv_thread_poll(&target->threads, thread) == PV_ACTIVITY_ENDED)
        return;
    struct pv_tracked_thread *tracked = pv_target_track(target, thread);
    struct pv_capture capture = {
        .target = target,
        .thread = thread,
        .tracked = tracked,
        .is_active = thread->activity != PV_ACTIVITY_ASLEEP,
        .loss = PV_LOSS_NONE,
    };
    tracked->is_captured &= !thread->has_run;
    tracked->owed++;
    if ((capture.is_active && tracked->owed <= USUAL_LAG) ||
        (!tracked->is_captured && !read_still(off_cpu, &capture)))
        return;
    tracked->owed--;
    capture.time = pv_tick_grid_claim(off_cpu->grid, tracked, time);
    off_cpu->sink.deliver(off_cpu->sink.context, &capture);
}

static void capture_from(struct pv_off_cpu *off_cpu, struct pv_target *target, size_t first,
                         int64_t time)
{
    for (size_t i = first; i < target->threads.list.count && (target->runtime || target->space);
         i++)
        capture_thread(off_cpu, target, target->threads.list.items[i], time);
}

void pv_off_cpu_tick(struct pv_off_cpu *off_cpu, struct pv_target *target, int64_t time)
{
    capture_from(off_cpu, target, 0, time);
    capture_from(off_cpu, target, pv_threads_update(&target->threads), time);
    pv_target_review(target);
}

void pv_off_cpu_release(struct pv_off_cpu *off_cpu)
{
    pv_thread_reader_release(&off_cpu->reader);
}
