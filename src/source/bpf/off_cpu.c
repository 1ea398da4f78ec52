#include "source/bpf/off_cpu.h"

enum {
    /* The timers start a period late, and may have yet to fire in this one. */
    USUAL_LAG = 2
};

void pv_off_cpu_init(struct pv_off_cpu *off_cpu, const struct pv_source_options *options,
                     const struct pv_tick_grid *grid)
{
    *off_cpu = (struct pv_off_cpu){
        .reader = {.only_if_still = true,
                   .wants_labels = options->sink.needs.labels,
                   .only_if_attached = options->interest == PV_INTEREST_ATTACHED},
        .sink = options->sink,
        .grid = grid,
    };
}

/* False if the thread is on a CPU after all, or the runtime has gone. */
static bool read_still(struct pv_off_cpu *off_cpu, struct pv_capture *capture)
{
    if (pv_thread_reader_read(&off_cpu->reader, capture, false) == PV_READ_NO_RUNTIME)
        return false;
    bool may_be_moving = capture->thread->activity == PV_ACTIVITY_RUNNING;
    bool has_stack = pv_loss_keeps_frames(capture->loss);
    capture->tracked->is_captured = has_stack && !may_be_moving;
    return has_stack || !may_be_moving;
}

static void capture_thread(struct pv_off_cpu *off_cpu, struct pv_target *target,
                           struct pv_thread *thread, int64_t time)
{
    if (pv_thread_poll(&target->threads, thread) == PV_ACTIVITY_ENDED)
        return;
    struct pv_capture capture = pv_capture_begin(target, thread, time);
    struct pv_tracked_thread *tracked = capture.tracked;
    tracked->is_captured &= !thread->has_run;
    tracked->unsampled_ticks++;
    if ((capture.is_active && tracked->unsampled_ticks <= USUAL_LAG) ||
        (!tracked->is_captured && !read_still(off_cpu, &capture)))
        return;
    tracked->unsampled_ticks--;
    capture.is_ready = capture.is_active;
    capture.time = pv_tick_grid_claim(off_cpu->grid, tracked, time);
    pv_capture_send(&off_cpu->sink, &capture);
}

static void capture_from(struct pv_off_cpu *off_cpu, struct pv_target *target, size_t first,
                         int64_t time)
{
    for (size_t i = first; i < target->threads.list.count && pv_target_has_frames(target); i++)
        capture_thread(off_cpu, target, target->threads.list.items[i], time);
}

void pv_off_cpu_tick(struct pv_off_cpu *off_cpu, struct pv_target *target, int64_t time)
{
    if (target->shows_native)
        pv_address_space_expire(target->space);
    capture_from(off_cpu, target, 0, time);
    capture_from(off_cpu, target, pv_threads_update(&target->threads), time);
    pv_target_review(target);
}

void pv_off_cpu_release(struct pv_off_cpu *off_cpu)
{
    pv_thread_reader_release(&off_cpu->reader);
}
