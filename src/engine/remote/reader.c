#include "engine/remote/reader.h"

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
    ATTEMPTS = 8,
    /* A thread that wakes during this many reads is taken as running, whatever it seems to be. */
    RESTLESS_WAKES = 2,
    WRITING_PLACE_LIMIT = 4096,
};

/* A thread that was caught relinking its frames needs a moment to get past that. */
#define BREATHING_TIME (20 * PV_MICROSECOND)

/* One attempt at one thread. */
struct job {
    struct pv_reader *reader;
    struct pv_capture *capture;
    struct pv_runtime *runtime; /* may be NULL */
    enum pv_standing standing;
    bool wants_native, may_pause, may_defer;
    bool is_deferred, was_still, is_held;
};

static bool has_stack(enum pv_loss loss)
{
    return loss == PV_LOSS_NONE || loss == PV_LOSS_TRUNCATED;
}

static void locate(struct job *job)
{
    struct pv_runtime_stack *stack = &job->reader->stack;
    stack->frames.count = stack->thread_id = stack->awaited_gil = 0;
    stack->is_attached = false;
    pv_runtime_locals_clear(&job->reader->locals);
    job->standing =
        job->runtime
            ? job->runtime->language->locate(job->runtime, job->capture->tracked->in_runtime, stack)
            : PV_STANDING_OUTSIDE;
}

static void read_locals(const struct job *job)
{
    struct pv_runtime_locals *locals = &job->reader->locals;
    pv_runtime_locals_clear(locals);
    job->runtime->language->read_locals(job->runtime, job->was_still || job->is_held, locals);
}

static enum pv_loss walk(const struct job *job, enum pv_motion motion,
                         struct pv_runtime_stack *stack)
{
    if (job->standing == PV_STANDING_UNKNOWN)
        return PV_LOSS_UNREADABLE;
    if (job->standing != PV_STANDING_ATTACHED && job->standing != PV_STANDING_DETACHED)
        return PV_LOSS_NONE;
    stack->wants_anchors = job->wants_native;
    enum pv_loss loss = job->runtime->language->walk(
        job->runtime, job->capture->tracked->in_runtime, motion, stack);
    if (job->reader->locals.value_size && stack == &job->reader->stack && has_stack(loss))
        read_locals(job);
    return loss;
}

static bool is_same(const struct pv_runtime_stack *a, const struct pv_runtime_stack *b)
{
    return a->is_attached == b->is_attached && a->frames.count == b->frames.count &&
           (a->frames.count == 0 || memcmp(a->frames.items, b->frames.items,
                                           a->frames.count * sizeof(*a->frames.items)) == 0);
}

/* For a thread that should not be moving, though nothing holds it. */
static enum pv_loss walk_twice(const struct job *job)
{
    struct pv_reader *reader = job->reader;
    reader->second_reading.frames.count = 0;
    reader->second_reading.is_attached = reader->stack.is_attached;
    enum pv_loss loss = walk(job, PV_MOTION_STILL, &reader->stack);
    if (has_stack(loss) && (walk(job, PV_MOTION_STILL, &reader->second_reading) != loss ||
                            !is_same(&reader->stack, &reader->second_reading)))
        return PV_LOSS_UNSTABLE;
    return loss;
}

/* The same in a forked child. 0 for an empty stack. */
static uint64_t place_of(const struct pv_runtime_stack *stack)
{
    const struct pv_runtime_frame *leaf = stack->frames.items;
    return stack->frames.count ? pv_hash_pair(leaf->code, (uint32_t)leaf->position) : 0;
}

/* One write has to be cut short before that is known of a place, but no other need be. */
static bool is_at_writing_place(const struct job *job)
{
    const struct pv_reader *reader = job->reader;
    return reader->writing_places.count && job->standing == PV_STANDING_DETACHED &&
           has_stack(walk_twice(job)) &&
           pv_map_find(&reader->writing_places, place_of(&reader->stack));
}

static enum pv_loss read_stopped(struct job *job, struct pv_pause *pause)
{
    struct pv_reader *reader = job->reader;
    struct pv_capture *capture = job->capture;
    /* It may have entered the runtime since, and its native frames would show that. */
    if (job->standing == PV_STANDING_OUTSIDE)
        locate(job);
    enum pv_loss loss = walk(job, PV_MOTION_STILL, &reader->stack);
    bool has_native = job->wants_native && !capture->is_glance &&
                      pv_native_stack_copy(&reader->native, capture->subject, capture->thread);
    pv_pause_release(pause);
    if (pause->has_cut_write && has_stack(loss) &&
        reader->writing_places.count < WRITING_PLACE_LIMIT)
        pv_map_slot(&reader->writing_places, place_of(&reader->stack));
    reader->spot = pause->spot;
    reader->stack.awaited_gil = 0;
    if (has_native && !pv_native_stack_finish(&reader->native, capture->subject, capture->thread))
        return PV_LOSS_UNSTABLE;
    capture->native = has_native ? &reader->native.unwound : NULL;
    return loss;
}

static enum pv_loss read_running(struct job *job)
{
    struct pv_reader *reader = job->reader;
    struct pv_thread *thread = job->capture->thread;
    if (reader->only_if_still ||
        (!pv_pauser_holds(&reader->pauser, thread->tid) && is_at_writing_place(job)))
        return walk_twice(job);
    bool needs_registers = job->wants_native && job->may_pause;
    bool needs_values =
        reader->locals.value_size && job->may_pause && job->standing == PV_STANDING_DETACHED;
    if (job->standing != PV_STANDING_ATTACHED && !needs_registers && !needs_values) {
        enum pv_loss loss = walk_twice(job);
        if (job->standing != PV_STANDING_DETACHED ||
            (has_stack(loss) && !reader->stack.is_attached))
            return loss;
    }
    PV_AUTO(pv_pause) pause = {0};
    if (job->may_pause)
        pv_pause_begin(&pause, &reader->pauser, job->capture->subject->process->pid, thread->tid,
                       thread->activity == PV_ACTIVITY_RUNNING);
    job->is_held = pause.hold != PV_HOLD_NONE;
    if (pause.hold == PV_HOLD_STOPPED)
        return read_stopped(job, &pause);
    if (pause.hold == PV_HOLD_NONE)
        return walk(job, PV_MOTION_MOVING, &reader->stack);
    pv_thread_doubt_running(thread);
    job->is_deferred = needs_registers && job->may_defer;
    if (!job->is_deferred)
        return walk_twice(job);
    pv_pause_defer(&pause);
    return PV_LOSS_NONE;
}

static void find_sleeper(struct job *job)
{
    struct pv_reader *reader = job->reader;
    const struct pv_capture *capture = job->capture;
    if (capture->native)
        reader->spot = capture->tracked->call;
    else if (!reader->stack.awaited_gil &&
             !pv_thread_blocked_call(&capture->subject->threads, capture->thread, &reader->spot))
        reader->spot.pc = 0;
}

static enum pv_loss read_resting(struct job *job)
{
    struct pv_reader *reader = job->reader;
    struct pv_capture *capture = job->capture;
    /* It has stopped by now, and on aarch64 /proc then no longer shows its call. */
    if (job->may_defer && pv_pauser_has_deferred(&reader->pauser, capture->thread->tid))
        return read_running(job);
    if (job->wants_native) {
        enum pv_sleeper_reading reading =
            capture->thread->activity == PV_ACTIVITY_ASLEEP || capture->thread->saved
                ? pv_native_stack_of_sleeper(&reader->native, capture->subject, capture->thread)
                : PV_SLEEPER_NOT_BLOCKED;
        if (job->may_pause && job->may_defer &&
            (reading == PV_SLEEPER_WORTH_A_PAUSE || capture->thread->activity == PV_ACTIVITY_READY))
            return read_running(job);
        capture->native = reading == PV_SLEEPER_NOT_BLOCKED ? NULL : &reader->native.unwound;
    }
    if (capture->thread->activity == PV_ACTIVITY_ASLEEP)
        find_sleeper(job);
    job->was_still = true;
    return walk(job, PV_MOTION_STILL, &reader->stack);
}

/* Sets the capture's losses. Returns whether a thread that was taken to be resting has moved. */
static bool read_located(struct job *job)
{
    struct pv_reader *reader = job->reader;
    struct pv_capture *capture = job->capture;
    bool is_running = capture->thread->activity == PV_ACTIVITY_RUNNING;
    capture->native = NULL;
    capture->is_blocked = capture->thread->activity == PV_ACTIVITY_ASLEEP;
    reader->spot.pc = 0;
    if (reader->only_if_attached && job->standing != PV_STANDING_ATTACHED) {
        capture->loss = PV_LOSS_NONE;
        job->was_still = !is_running;
    } else {
        capture->loss = is_running ? read_running(job) : read_resting(job);
    }
    capture->spot = reader->spot.pc ? &reader->spot : NULL;
    capture->lacks_native = job->wants_native && !capture->native;
    if (has_stack(capture->loss) && reader->stack.frames.count &&
        !job->runtime->language->confirm(job->runtime, &reader->stack))
        capture->loss = PV_LOSS_UNKNOWN_CODE;
    bool has_moved =
        job->was_still && !pv_thread_stayed_still(&capture->subject->threads, capture->thread);
    if (has_moved) {
        capture->loss = PV_LOSS_UNSTABLE;
        capture->native = NULL;
    }
    capture->look = capture->native;
    if (!capture->subject->space)
        capture->native = NULL;
    return has_moved;
}

enum pv_reading pv_reader_read(struct pv_reader *reader, struct pv_capture *capture, bool may_defer)
{
    struct pv_subject *subject = capture->subject;
    struct pv_thread *thread = capture->thread;
    capture->stack = &reader->stack;
    capture->locals = reader->locals.value_size ? &reader->locals : NULL;
    for (int attempt = 1, wakes = 0;; attempt++) {
        struct job job = {reader, capture, subject->runtime,
                          .wants_native = subject->space || capture->is_aside,
                          .may_pause = reader->may_pause && !capture->is_aside,
                          .may_defer = may_defer};
        locate(&job);
        if (job.standing == PV_STANDING_NO_RUNTIME)
            return PV_READING_NO_RUNTIME;
        wakes += read_located(&job);
        if (has_stack(capture->loss))
            return job.is_deferred ? PV_READING_DEFERRED : PV_READING_DONE;
        if (attempt == ATTEMPTS || (reader->only_if_still && !job.was_still))
            break;
        if (capture->loss == PV_LOSS_UNREADABLE && thread->activity != PV_ACTIVITY_ASLEEP) {
            pv_pauser_settle(&reader->pauser);
            nanosleep(&(struct timespec){.tv_nsec = BREATHING_TIME}, NULL);
        }
        if (pv_thread_poll(&subject->threads, thread) == PV_ACTIVITY_ENDED) {
            capture->loss = PV_LOSS_THREAD_EXITED;
            break;
        }
        if (wakes >= RESTLESS_WAKES && thread->has_run)
            thread->activity = PV_ACTIVITY_RUNNING;
    }
    reader->stack.frames.count = 0;
    return PV_READING_DONE;
}

void pv_reader_release(struct pv_reader *reader)
{
    pv_pauser_release(&reader->pauser);
    pv_map_release(&reader->writing_places);
    pv_native_stack_release(&reader->native);
    pv_runtime_locals_release(&reader->locals);
    PV_ARRAY_RELEASE(&reader->stack.frames);
    PV_ARRAY_RELEASE(&reader->second_reading.frames);
}
