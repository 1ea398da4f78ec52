#include "source/remote/sampled_read.h"

#include <errno.h>

#include "target/memory/memory.h"

/* For the timer's interrupt, and for the copy that is made in it. */
#define SAMPLE_MARGIN (60 * PV_MICROSECOND)
#define PATIENT_MARGIN (5 * PV_MILLISECOND)
/* A thread that the sample's own interrupt wakes runs within this, or has not preempted at all. */
#define WAKING_TIME (50 * PV_MICROSECOND)
/* How often a thread that waits for a CPU is polled, as it may run too briefly to be sampled. */
#define POLL_GAP (500 * PV_MICROSECOND)

enum {
    COMPARED_SIZE = 1024, /* of the stack */
    /* A thread that goes round a short loop could pass for one that stays in one call, but hardly
     * this many times in a row. */
    COMPARISONS = 4,
    /* On a slow or emulated machine, the time to arm the event is the measure of a delay. */
    MARGIN_IN_ARMINGS = 4,
};

bool pv_sampled_read_is_possible(const struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    struct pv_tracked_thread *tracked = capture->tracked;
    if (!tracked->timer && !tracked->is_timer_refused) {
        tracked->timer = pv_timer_event_open(capture->thread->tid, attempt->reader->wants_kernel,
                                             capture->target->threads.kept_fd_limit);
        tracked->is_timer_refused = !tracked->timer && errno != ESRCH;
    }
    return tracked->timer != NULL;
}

static bool spin_for_sample(const struct pv_attempt *attempt, int64_t arming_time,
                            struct pv_perf_sample *sample)
{
    int64_t margin = attempt->reader->is_patient
                         ? PATIENT_MARGIN
                         : PV_MAX(SAMPLE_MARGIN, MARGIN_IN_ARMINGS * arming_time);
    int64_t deadline = pv_clock_now() + PV_TIMER_EVENT_DELAY + PV_MIN(margin, PATIENT_MARGIN);
    for (bool is_over = false; !is_over;) {
        is_over = pv_clock_now() >= deadline;
        if (pv_timer_event_read(attempt->capture->tracked->timer, sample))
            return true;
    }
    return false;
}

static bool sleep_for_sample(const struct pv_attempt *attempt, struct pv_perf_sample *sample)
{
    const struct pv_capture *capture = attempt->capture;
    struct pv_timer_event *event = capture->tracked->timer;
    do {
        pv_timer_event_sleep(event, POLL_GAP);
        if (pv_timer_event_read(event, sample))
            return true;
        pv_thread_poll(&capture->target->threads, capture->thread);
    } while (!capture->thread->has_run && pv_clock_now() < attempt->reader->deadline);
    return spin_for_sample(attempt, 0, sample);
}

static bool take_sample(struct pv_attempt *attempt, struct pv_perf_sample *sample)
{
    const struct pv_capture *capture = attempt->capture;
    struct pv_tracked_thread *tracked = capture->tracked;
    /* On pitviper's own CPU, the sample wakes the reader instead. */
    if (!capture->thread->is_displaced && capture->target->threads.has_schedstat &&
        (attempt->attach_state != PV_ATTACH_OUTSIDE || tracked->outgrew_copy))
        pv_preemption_prepare(&attempt->preemption, &attempt->reader->preemptor,
                              capture->thread->stat.cpu);
    int64_t start = pv_clock_now();
    bool must_settle = attempt->wants_kernel && attempt->was_ready;
    pv_timer_event_arm(tracked->timer,
                       must_settle ? PV_TIMER_EVENT_LONG_DELAY : PV_TIMER_EVENT_DELAY,
                       attempt->preemption.tid);
    bool is_taken = capture->thread->activity == PV_ACTIVITY_RUNNING
                        ? spin_for_sample(attempt, pv_clock_now() - start, sample)
                        : sleep_for_sample(attempt, sample);
    pv_timer_event_disarm(tracked->timer);
    return is_taken && pv_registers_has(&sample->registers, PV_REGISTER_PC);
}

static bool stack_is_same_from(const struct pv_attempt *attempt, const struct pv_stack_copy *copy,
                               pv_address start)
{
    uint8_t live[COMPARED_SIZE];
    size_t offset = start - copy->start;
    size_t size = PV_MIN(copy->size - offset, sizeof(live));
    return offset < copy->size &&
           pv_memory_read(attempt->capture->target->process, start, live, size) &&
           memcmp(live, (const uint8_t *)copy->bytes + offset, size) == 0;
}

/* Whether the thread has been off its CPU since the sample. */
static bool is_as_sampled(struct pv_attempt *attempt, const struct pv_perf_sample *sample)
{
    struct pv_threads *threads = &attempt->capture->target->threads;
    struct pv_thread *thread = attempt->capture->thread;
    bool has_holder = attempt->preemption.holder;
    if (has_holder ? !pv_preemption_await(&attempt->preemption, 0) : !thread->is_displaced)
        return false;
    int64_t delay =
        (has_holder ? pv_preemption_time(&attempt->preemption) : pv_clock_now()) - sample->time;
    if (delay < 0 || delay > WAKING_TIME)
        return false;
    /* One that had to get a CPU first may have got another. */
    int cpu = thread->stat.cpu;
    if (thread->activity != PV_ACTIVITY_RUNNING &&
        (pv_thread_poll(threads, thread) != PV_ACTIVITY_READY || thread->stat.cpu != cpu))
        return false;
    return stack_is_same_from(attempt, &sample->stack, sample->stack.start);
}

static void unwind(const struct pv_attempt *attempt, const struct pv_perf_sample *sample)
{
    struct pv_thread_reader *reader = attempt->reader;
    struct pv_capture *capture = attempt->capture;
    const uint64_t *registers = sample->registers.values;
    reader->syscall = (struct pv_syscall_state){
        .number = -1, .sp = registers[PV_REGISTER_SP], .pc = registers[PV_REGISTER_PC]};
    capture->is_in_kernel = sample->is_in_kernel;
    if (attempt->wants_kernel && sample->is_in_kernel) {
        capture->kernel = sample->kernel;
        capture->kernel_depth = sample->kernel_depth;
    }
    if (attempt->wants_native && !capture->skips_unwinding &&
        pv_native_stack_of_sample(&reader->native, capture->target, capture->thread, sample))
        capture->native = &reader->native.unwound;
}

static enum pv_loss read_held(struct pv_attempt *attempt, const struct pv_perf_sample *sample)
{
    const struct pv_capture *capture = attempt->capture;
    attempt->is_held = true;
    enum pv_loss loss = pv_attempt_walk(attempt);
    /* What the sample lacks of a deep stack is read from the thread. */
    bool unwinds_held = capture->tracked->outgrew_copy;
    if (unwinds_held)
        unwind(attempt, sample);
    if (!pv_attempt_end_preemption(attempt))
        return PV_LOSS_UNSTABLE;
    if (!unwinds_held)
        unwind(attempt, sample);
    return loss;
}

static void swap_stacks(struct pv_thread_reader *reader)
{
    struct pv_runtime_stack other = reader->before_sample;
    reader->before_sample = reader->stack;
    reader->stack = other;
    if (reader->wants_labels)
        PV_SWAP(reader->labels, reader->labels_before_sample);
}

/* Where the stack holds the return address into the runtime's innermost frame, or 0. */
static pv_address find_call_from_runtime(const struct pv_capture *capture)
{
    PV_EACH (frame, &capture->native->frames)
        if (frame->module &&
            pv_runtimes_hold_module(&capture->target->runtimes, pv_module_id(frame->module)))
            return frame->sp - sizeof(pv_address);
    return 0;
}

/* Whether the thread is still in the call into native code in which it was read and sampled. */
static bool stays_in_call(const struct pv_attempt *attempt, const struct pv_stack_copy *copy,
                          enum pv_loss loss_before)
{
    const struct pv_capture *capture = attempt->capture;
    const struct pv_thread_reader *reader = attempt->reader;
    bool has_frames = reader->before_sample.frames.count;
    pv_address call = has_frames && capture->native ? find_call_from_runtime(capture) : 0;
    /* Past the copy, the frames were read from the thread itself. */
    bool compares_stack = call && call < copy->start + copy->size;
    for (int i = 0; i < (has_frames ? COMPARISONS : 1); i++)
        if (pv_attempt_walk(attempt) != loss_before ||
            !pv_attempt_same_stack(&reader->stack, &reader->before_sample) ||
            (compares_stack && !stack_is_same_from(attempt, copy, call)))
            return false;
    return true;
}

static enum pv_loss read_unheld(struct pv_attempt *attempt, const struct pv_perf_sample *sample,
                                enum pv_loss loss_before)
{
    struct pv_thread_reader *reader = attempt->reader;
    struct pv_capture *capture = attempt->capture;
    pv_preemption_release(&attempt->preemption);
    if (pv_loss_keeps_frames(loss_before)) {
        unwind(attempt, sample);
        if (stays_in_call(attempt, &sample->stack, loss_before))
            return loss_before;
        capture->native = NULL;
        capture->kernel = NULL;
        capture->is_in_kernel = false;
        reader->syscall.pc = 0;
    }
    attempt->may_improve = true;
    if (!pv_loss_keeps_frames(loss_before) || reader->is_patient)
        return pv_attempt_walk_running(attempt);
    swap_stacks(reader);
    capture->is_approximate = reader->stack.is_attached && !attempt->was_ready;
    return loss_before;
}

enum pv_loss pv_sampled_read(struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    const struct pv_thread *thread = attempt->capture->thread;
    attempt->was_ready = thread->activity == PV_ACTIVITY_READY;
    bool was_detached = attempt->attach_state == PV_ATTACH_DETACHED;
    bool expects_hold = attempt->attach_state == PV_ATTACH_ATTACHED &&
                        thread->activity == PV_ACTIVITY_RUNNING &&
                        pv_preemptor_is_prompt(&reader->preemptor, thread->stat.cpu);
    enum pv_loss loss_before = expects_hold ? PV_LOSS_UNSTABLE : pv_attempt_walk_twice(attempt);
    struct pv_perf_sample sample;
    if (!take_sample(attempt, &sample)) {
        pv_preemption_release(&attempt->preemption);
        attempt->may_improve = reader->is_patient || attempt->capture->tracked->switches;
        attempt->capture->is_approximate = reader->stack.is_attached && !attempt->was_ready;
        return pv_loss_keeps_frames(loss_before) ? loss_before : pv_attempt_walk_running(attempt);
    }
    bool is_held = is_as_sampled(attempt, &sample);
    swap_stacks(reader);
    pv_attempt_locate(attempt);
    /* A sample that had to wait for a system call to end is of the code after it. */
    if (was_detached && attempt->attach_state == PV_ATTACH_ATTACHED && !reader->is_patient &&
        !pv_timer_event_sees_kernel(attempt->capture->tracked->timer)) {
        swap_stacks(reader);
        return loss_before;
    }
    return is_held ? read_held(attempt, &sample) : read_unheld(attempt, &sample, loss_before);
}
