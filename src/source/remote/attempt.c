#include "source/remote/attempt.h"

#include <string.h>

#include "target/memory/memory.h"

/* A thread that does not preempt as it wakes gets its turn within a few scheduler ticks. */
#define PATIENT_GRACE (20 * PV_MILLISECOND)

enum {
    /* The first walk of a moving thread finds where its request's objects lie, and the next then
     * copies them with the frames. */
    WALKS_FOR_LABELS = 4
};

void pv_attempt_locate(struct pv_attempt *attempt)
{
    pv_runtime_locals_clear(&attempt->reader->locals);
    pv_thread_labels_clear(&attempt->reader->labels);
    attempt->attach_state =
        pv_runtimes_locate(attempt->capture->tracked->in_runtimes, &attempt->reader->stack);
}

static enum pv_loss walk(const struct pv_attempt *attempt, enum pv_motion motion,
                         struct pv_runtime_stack *stack)
{
    struct pv_runtime_locals *locals = &attempt->reader->locals;
    if (attempt->attach_state == PV_ATTACH_UNKNOWN)
        return PV_LOSS_UNREADABLE;
    if (attempt->attach_state != PV_ATTACH_ATTACHED && attempt->attach_state != PV_ATTACH_DETACHED)
        return PV_LOSS_NONE;
    struct pv_runtime *runtime = stack->thread->runtime;
    stack->wants_anchors = attempt->wants_native;
    enum pv_loss loss = runtime->kind->walker->walk(stack->thread, motion, stack);
    if (stack != &attempt->reader->stack || !pv_loss_keeps_frames(loss))
        return loss;
    if (attempt->capture->labels && runtime->kind->labeller) {
        pv_thread_labels_clear(&attempt->reader->labels);
        runtime->kind->labeller->read(stack, motion, &attempt->reader->labels);
    }
    if (locals->value_size && runtime->kind->objects) {
        pv_runtime_locals_clear(locals);
        runtime->kind->objects->read_locals(runtime, attempt->is_resting || attempt->is_held,
                                            locals);
    }
    return loss;
}

enum pv_loss pv_attempt_walk(const struct pv_attempt *attempt)
{
    attempt->capture->is_approximate = false;
    return walk(attempt, PV_MOTION_STILL, &attempt->reader->stack);
}

bool pv_attempt_same_stack(const struct pv_runtime_stack *a, const struct pv_runtime_stack *b)
{
    return a->is_attached == b->is_attached && a->frames.count == b->frames.count &&
           (a->frames.count == 0 || memcmp(a->frames.items, b->frames.items,
                                           a->frames.count * sizeof(*a->frames.items)) == 0);
}

enum pv_loss pv_attempt_walk_twice(const struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    reader->second_reading.frames.count = 0;
    reader->second_reading.thread = reader->stack.thread;
    reader->second_reading.is_attached = reader->stack.is_attached;
    enum pv_loss loss = pv_attempt_walk(attempt);
    if (pv_loss_keeps_frames(loss) &&
        (walk(attempt, PV_MOTION_STILL, &reader->second_reading) != loss ||
         !pv_attempt_same_stack(&reader->stack, &reader->second_reading)))
        return PV_LOSS_UNSTABLE;
    return loss;
}

enum pv_loss pv_attempt_walk_running(const struct pv_attempt *attempt)
{
    struct pv_runtime_stack *stack = &attempt->reader->stack;
    if (attempt->attach_state != PV_ATTACH_ATTACHED) {
        enum pv_loss loss = pv_attempt_walk_twice(attempt);
        if (attempt->attach_state != PV_ATTACH_DETACHED ||
            (pv_loss_keeps_frames(loss) && !stack->is_attached))
            return loss;
    }
    attempt->capture->is_approximate = true;
    enum pv_loss loss;
    int walks = 0;
    do
        loss = walk(attempt, PV_MOTION_MOVING, stack);
    while (pv_loss_keeps_frames(loss) && attempt->reader->labels.found.are_unconfirmed &&
           ++walks < WALKS_FOR_LABELS);
    return loss;
}

bool pv_attempt_follows_switches(const struct pv_attempt *attempt)
{
    struct pv_tracked_thread *tracked = attempt->capture->tracked;
    const struct pv_thread *thread = attempt->capture->thread;
    if (!tracked->switches && !tracked->are_switches_refused && !thread->saved &&
        !attempt->reader->wants_kernel &&
        (attempt->wants_native ? !attempt->reader->only_if_still : attempt->reader->wants_pc)) {
        tracked->switches = pv_switch_event_open(thread->tid);
        tracked->are_switches_refused = !tracked->switches;
    }
    return tracked->switches != NULL;
}

static bool follows_system_call(struct pv_process *process, pv_address pc)
{
    char code[sizeof(PV_SYSTEM_CALL_CODE) - 1];
    return PV_MEMORY_GET(process, pc - sizeof(code), &code) &&
           memcmp(code, PV_SYSTEM_CALL_CODE, sizeof(code)) == 0;
}

bool pv_attempt_copy_switched(const struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    struct pv_capture *capture = attempt->capture;
    struct pv_tracked_thread *tracked = capture->tracked;
    if (!tracked->switches || !pv_switch_event_read(tracked->switches, &tracked->registers))
        return false;
    const uint64_t *values = tracked->registers.values;
    reader->syscall = (struct pv_syscall_state){
        .number = -1, .sp = values[PV_REGISTER_SP], .pc = values[PV_REGISTER_PC]};
    bool is_in_runtime = reader->stack.is_attached &&
                         pv_runtime_holds_pc(reader->stack.thread->runtime, reader->syscall.pc);
    capture->is_in_kernel =
        !is_in_runtime && follows_system_call(capture->target->process, reader->syscall.pc);
    if (!attempt->wants_native || capture->skips_unwinding)
        return false;
    pv_native_stack_copy(&reader->native, capture->target, capture->thread,
                         reader->stack.thread_id);
    return true;
}

enum pv_loss pv_attempt_unwind(const struct pv_attempt *attempt, enum pv_loss loss)
{
    struct pv_capture *capture = attempt->capture;
    if (!pv_native_stack_finish(&attempt->reader->native, capture->target, capture->thread))
        return PV_LOSS_UNSTABLE;
    capture->native = &attempt->reader->native.unwound;
    return loss;
}

bool pv_attempt_preempt(struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    if (attempt->preemption.holder)
        return true;
    /* Nothing else shows that the thread stayed off its CPU. */
    if (!capture->target->threads.has_schedstat ||
        !pv_preemption_prepare(&attempt->preemption, &attempt->reader->preemptor,
                               capture->thread->stat.cpu))
        return false;
    pv_preemption_begin(&attempt->preemption);
    return true;
}

bool pv_attempt_await_preemption(struct pv_attempt *attempt)
{
    return pv_preemption_await(&attempt->preemption,
                               attempt->reader->is_patient ? PATIENT_GRACE : 0);
}

bool pv_attempt_end_preemption(struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    bool stayed = pv_thread_stayed_preempted(&capture->target->threads, capture->thread);
    pv_preemption_release(&attempt->preemption);
    return stayed;
}

void pv_attempt_release(struct pv_attempt *attempt)
{
    pv_preemption_release(&attempt->preemption);
}
