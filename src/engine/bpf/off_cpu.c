#include "engine/bpf/off_cpu.h"

enum {
    /* The timers start a period late, and may have yet to fire in this one. */
    USUAL_LAG = 2
};

void pv_off_cpu_init(struct pv_off_cpu *off_cpu, const struct pv_engine_options *options,
                     const struct pv_slots *slots)
{
    *off_cpu = (struct pv_off_cpu){
        .reader = {.only_if_still = true,
                   .only_if_attached = options->interest == PV_INTEREST_ATTACHED},
        .sink = options->sink,
        .slots = slots,
    };
}

/* False if the thread is on a CPU after all, or the runtime has gone. */
static bool read_still(struct pv_off_cpu *off_cpu, struct pv_capture *capture)
{
    if (pv_thread_reader_read(&off_cpu->reader, capture, false) == PV_READING_NO_RUNTIME) {
        pv_subject_drop_runtime(capture->subject);
        return false;
    }
    bool may_be_moving = capture->thread->activity == PV_ACTIVITY_RUNNING;
    bool has_stack = capture->loss == PV_LOSS_NONE || capture->loss == PV_LOSS_TRUNCATED;
    capture->tracked->is_captured = has_stack && !may_be_moving;
    return has_stack || !may_be_moving;
}

static void capture_thread(struct pv_off_cpu *off_cpu, struct pv_subject *subject,
                           struct pv_thread *thread, int64_t time)
{
    if (pv_thread_poll(&subject->threads, thread) == PV_ACTIVITY_ENDED)
        return;
    struct pv_tracked_thread *tracked = pv_subject_track(subject, thread);
    struct pv_capture capture = {
        .subject = subject,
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
    capture.time = pv_slots_claim(off_cpu->slots, tracked, time);
    off_cpu->sink.deliver(off_cpu->sink.context, &capture);
}

static void capture_from(struct pv_off_cpu *off_cpu, struct pv_subject *subject, size_t first,
                         int64_t time)
{
    for (size_t i = first; i < subject->threads.list.count && (subject->runtime || subject->space);
         i++)
        capture_thread(off_cpu, subject, subject->threads.list.items[i], time);
}

void pv_off_cpu_tick(struct pv_off_cpu *off_cpu, struct pv_subject *subject, int64_t time)
{
    capture_from(off_cpu, subject, 0, time);
    capture_from(off_cpu, subject, pv_threads_update(&subject->threads), time);
    pv_subject_review(subject);
}

void pv_off_cpu_release(struct pv_off_cpu *off_cpu)
{
    pv_thread_reader_release(&off_cpu->reader);
}
