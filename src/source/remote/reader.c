#include "source/remote/reader.h"

#include "base/clock.h"
#include "source/remote/paused_read.h"
#include "source/remote/preempted_read.h"
#include "source/remote/sampled_read.h"

enum {
    /* These hold out for an exact stack with all its frames, and the others take what they get. */
    EXACTING_ATTEMPTS = 4,
    PATIENT_ATTEMPTS = 32,
    LAST_ATTEMPTS = 4,
    /* A thread that wakes during this many reads is taken as running, whatever it seems to be. */
    RESTLESS_WAKES = 2,
};

/* A thread that was caught relinking its frames needs a moment to get past that. */
#define BREATHING_TIME (20 * PV_MICROSECOND)

static bool may_pause(const struct pv_attempt *attempt)
{
    return attempt->reader->pausing != PV_PAUSING_NEVER && !pv_capture_is_context(attempt->capture);
}

static bool always_pauses(const struct pv_attempt *attempt)
{
    return may_pause(attempt) && attempt->reader->pausing == PV_PAUSING_ALWAYS;
}

static bool has_perf_event(const struct pv_attempt *attempt)
{
    return !attempt->reader->only_if_still && !always_pauses(attempt) &&
           pv_sampled_read_is_possible(attempt);
}

/* False if its registers cannot be had. */
static bool read_with_registers(struct pv_attempt *attempt, enum pv_loss *loss)
{
    if (!has_perf_event(attempt))
        return may_pause(attempt) &&
               (always_pauses(attempt) || attempt->capture->tracked->is_timer_refused) &&
               pv_paused_read(attempt, loss);
    *loss = pv_sampled_read(attempt);
    return true;
}

static enum pv_loss read_running(struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    if (reader->only_if_still)
        return pv_attempt_walk_twice(attempt);
    bool needs_hold = attempt->attach_state == PV_ATTACH_ATTACHED ||
                      (attempt->attach_state == PV_ATTACH_DETACHED && reader->locals.value_size);
    enum pv_loss loss;
    if (attempt->wants_kernel && has_perf_event(attempt))
        return pv_sampled_read(attempt);
    if (attempt->wants_native && attempt->preemption.holder)
        return pv_preempted_read(attempt);
    if (attempt->wants_native
            ? read_with_registers(attempt, &loss)
            : needs_hold && always_pauses(attempt) && pv_paused_read(attempt, &loss))
        return loss;
    loss = pv_preempted_read(attempt);
    if (attempt->is_held || !needs_hold || !reader->locals.value_size || !may_pause(attempt))
        return loss;
    pv_preemption_release(&attempt->preemption);
    return pv_paused_read(attempt, &loss) ? loss : pv_attempt_walk_running(attempt);
}

static void find_sleeper(struct pv_attempt *attempt, bool has_call)
{
    struct pv_thread_reader *reader = attempt->reader;
    const struct pv_capture *capture = attempt->capture;
    if (has_call)
        reader->syscall = capture->tracked->call;
    else if (!reader->stack.awaited_gil &&
             !pv_thread_read_syscall(&capture->target->threads, capture->thread, &reader->syscall))
        reader->syscall.pc = 0;
}

static enum pv_loss walk_resting(struct pv_attempt *attempt)
{
    attempt->is_resting = true;
    return pv_thread_is_surely_off_cpu(attempt->capture->thread) ? pv_attempt_walk(attempt)
                                                                 : pv_attempt_walk_twice(attempt);
}

/* No perf event can give the registers of a thread that does not run. Where there are such events,
 * only a request for native frames is worth a pause: Java's or Node's names are not. */
static bool may_pause_sleeper(const struct pv_attempt *attempt)
{
    return may_pause(attempt) && attempt->may_defer &&
           (attempt->capture->target->native_use >= PV_NATIVE_FOR_INTERPRETERS ||
            !has_perf_event(attempt));
}

/* Or one of a core. */
static enum pv_loss read_asleep(struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    struct pv_capture *capture = attempt->capture;
    enum pv_sleeper_reading reading =
        attempt->wants_native
            ? pv_native_stack_of_sleeper(&reader->native, capture->target, capture->thread,
                                         pv_capture_is_context(capture) &&
                                             !capture->target->shows_native)
            : PV_SLEEPER_NOT_BLOCKED;
    enum pv_loss loss;
    if (reading == PV_SLEEPER_WORTH_A_PAUSE && may_pause_sleeper(attempt) &&
        pv_paused_read(attempt, &loss))
        return loss;
    bool has_call = reading != PV_SLEEPER_NOT_BLOCKED;
    attempt->wants_native &= reading != PV_SLEEPER_FAMILIAR;
    capture->native = has_call && attempt->wants_native ? &reader->native.unwound : NULL;
    if (capture->thread->activity == PV_ACTIVITY_ASLEEP)
        find_sleeper(attempt, has_call);
    return walk_resting(attempt);
}

static enum pv_loss read_ready(struct pv_attempt *attempt)
{
    const struct pv_thread_reader *reader = attempt->reader;
    enum pv_loss loss;
    if (attempt->wants_kernel && has_perf_event(attempt))
        return pv_sampled_read(attempt);
    if (pv_attempt_follows_switches(attempt) && pv_attempt_copy_switched(attempt))
        return pv_attempt_unwind(attempt, walk_resting(attempt));
    if (attempt->wants_native && !reader->syscall.pc && attempt->may_defer &&
        pv_clock_now() < reader->deadline && read_with_registers(attempt, &loss))
        return loss;
    return walk_resting(attempt);
}

static enum pv_loss read_resting(struct pv_attempt *attempt)
{
    const struct pv_thread *thread = attempt->capture->thread;
    enum pv_loss loss;
    /* It has stopped by now, and on aarch64 /proc then no longer shows its call. */
    if (attempt->may_defer && pv_pauser_has_deferred(&attempt->reader->pauser, thread->tid) &&
        pv_paused_read(attempt, &loss))
        return loss;
    return thread->activity == PV_ACTIVITY_ASLEEP || thread->saved ? read_asleep(attempt)
                                                                   : read_ready(attempt);
}

static bool confirm(const struct pv_runtime_stack *stack)
{
    return stack->thread->runtime->kind->walker->confirm(stack->thread->runtime, stack);
}

static bool shows_native(const struct pv_thread_reader *reader, const struct pv_target *target)
{
    return target->shows_native && !reader->skips_native;
}

static bool has_doubtful_code(const struct pv_runtime_stack *stack)
{
    PV_EACH (frame, &stack->frames)
        if (!frame->identity)
            return true;
    return false;
}

/* Sets the capture's losses. Returns whether a thread that was taken to be resting has moved. */
static bool read_located(struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    struct pv_capture *capture = attempt->capture;
    bool is_running = capture->thread->activity == PV_ACTIVITY_RUNNING;
    capture->native = NULL;
    capture->kernel = NULL;
    capture->is_approximate = capture->is_in_kernel = false;
    capture->is_blocked = capture->thread->activity == PV_ACTIVITY_ASLEEP;
    reader->syscall.pc = 0;
    if (reader->only_if_attached && attempt->attach_state != PV_ATTACH_ATTACHED) {
        capture->loss = PV_LOSS_NONE;
        attempt->is_resting = !is_running;
    } else {
        capture->loss = is_running ? read_running(attempt) : read_resting(attempt);
    }
    pv_preemption_release(&attempt->preemption);
    bool has_moved = attempt->is_resting &&
                     !pv_thread_stayed_off_cpu(&capture->target->threads, capture->thread);
    if (has_moved)
        capture->loss = PV_LOSS_UNSTABLE;
    if (pv_loss_keeps_frames(capture->loss) && reader->stack.frames.count &&
        !confirm(&reader->stack))
        capture->loss = PV_LOSS_UNKNOWN_CODE;
    attempt->may_improve |= capture->is_approximate && has_doubtful_code(&reader->stack);
    capture->syscall = reader->syscall.pc ? &reader->syscall : NULL;
    capture->lacks_native = (attempt->wants_native && !capture->native) ||
                            (attempt->wants_kernel && !capture->is_blocked && !capture->syscall);
    if (capture->loss == PV_LOSS_UNSTABLE) {
        capture->native = NULL;
        capture->kernel = NULL;
    }
    capture->unwound = capture->native;
    if (!shows_native(reader, capture->target))
        capture->native = NULL;
    return has_moved;
}

static void note_stack(const struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    const struct pv_capture *capture = attempt->capture;
    capture->tracked->was_outside = reader->stack.frames.count == 0;
    capture->tracked->was_attached = reader->stack.is_attached;
    reader->was_still = attempt->is_resting || (attempt->is_held && capture->is_blocked);
    if (reader->has_announced_pauses && capture->syscall)
        pv_pause_guard_note(&reader->guard, capture);
}

/* For a stack that could be bettered. Polls the thread, as one that has gone to sleep or ended
 * since would give a stack that is not of its time on a CPU, or none. */
static bool is_worth_another(const struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    if (!attempt->may_improve)
        return false;
    enum pv_activity activity = pv_thread_poll(&capture->target->threads, capture->thread);
    return activity != PV_ACTIVITY_ENDED &&
           (activity != PV_ACTIVITY_ASLEEP || attempt->reader->is_patient);
}

/* Drops each runtime that turns out to have shut down. False if that leaves nothing to read, or
 * the process is hung. */
static bool locate(struct pv_attempt *attempt)
{
    struct pv_target *target = attempt->capture->target;
    for (pv_attempt_locate(attempt); attempt->attach_state == PV_ATTACH_NO_RUNTIME;
         pv_attempt_locate(attempt)) {
        if (pv_process_is_hung(target->process))
            return false;
        pv_target_drop_runtime(target, attempt->reader->stack.thread->runtime);
        if (!pv_target_interpreter(target))
            return false;
    }
    return true;
}

/* What the reader holds may be of another thread, or rest on reads that failed. */
static void give_up(struct pv_thread_reader *reader, struct pv_capture *capture)
{
    pv_runtime_stack_clear(&reader->stack);
    capture->loss = PV_LOSS_HUNG;
    capture->is_blocked = capture->thread->activity == PV_ACTIVITY_ASLEEP;
    capture->native = capture->unwound = NULL;
    capture->kernel = NULL;
    capture->syscall = NULL;
    capture->locals = NULL;
    capture->labels = NULL;
}

enum pv_read_outcome pv_thread_reader_read(struct pv_thread_reader *reader,
                                           struct pv_capture *capture, bool may_defer)
{
    struct pv_target *target = capture->target;
    struct pv_thread *thread = capture->thread;
    capture->stack = &reader->stack;
    capture->locals = reader->locals.value_size ? &reader->locals : NULL;
    capture->labels =
        reader->wants_labels && !pv_capture_is_context(capture) ? &reader->labels : NULL;
    reader->was_still = false;
    int exacting = reader->is_patient ? PATIENT_ATTEMPTS : EXACTING_ATTEMPTS;
    for (int count = 1, wakes = 0; !pv_process_is_hung(target->process); count++) {
        PV_AUTO(pv_attempt) attempt = {
            reader,
            capture,
            .wants_native = shows_native(reader, target) || pv_capture_is_context(capture),
            .wants_kernel = reader->wants_kernel && capture->was_on_cpu,
            .may_defer = may_defer,
            .is_last = count > exacting,
        };
        if (thread->activity == PV_ACTIVITY_RUNNING && !reader->only_if_still &&
            !attempt.wants_kernel && !always_pauses(&attempt))
            pv_preempted_read_prepare(&attempt);

        bool is_located = locate(&attempt);
        wakes += is_located && read_located(&attempt);
        if (pv_process_is_hung(target->process))
            break;
        if (!is_located)
            return PV_READ_NO_RUNTIME;
        bool has_stack = pv_loss_keeps_frames(capture->loss);
        if (has_stack && !(count <= EXACTING_ATTEMPTS && is_worth_another(&attempt))) {
            note_stack(&attempt);
            return attempt.is_deferred ? PV_READ_DEFERRED : PV_READ_DONE;
        }
        if (has_stack)
            continue;
        if (count == exacting + LAST_ATTEMPTS || (reader->only_if_still && !attempt.is_resting))
            break;
        if (capture->loss == PV_LOSS_UNREADABLE && thread->activity != PV_ACTIVITY_ASLEEP) {
            pv_pauser_detach_stopped(&reader->pauser);
            nanosleep(&(struct timespec){.tv_nsec = BREATHING_TIME}, NULL);
        }
        if (pv_thread_poll(&target->threads, thread) == PV_ACTIVITY_ENDED) {
            capture->loss = PV_LOSS_THREAD_EXITED;
            break;
        }
        if (wakes >= RESTLESS_WAKES && thread->has_run)
            thread->activity = PV_ACTIVITY_RUNNING;
    }
    if (pv_process_is_hung(target->process))
        give_up(reader, capture);
    capture->is_approximate = false;
    reader->stack.frames.count = 0;
    return PV_READ_DONE;
}

void pv_thread_reader_release(struct pv_thread_reader *reader)
{
    pv_pauser_release(&reader->pauser);
    pv_preemptor_release(&reader->preemptor);
    pv_pause_guard_release(&reader->guard);
    pv_native_stack_release(&reader->native);
    pv_runtime_locals_release(&reader->locals);
    pv_thread_labels_release(&reader->labels);
    pv_thread_labels_release(&reader->labels_before_sample);
    PV_ARRAY_RELEASE(&reader->stack.frames);
    PV_ARRAY_RELEASE(&reader->second_reading.frames);
    PV_ARRAY_RELEASE(&reader->before_sample.frames);
}
