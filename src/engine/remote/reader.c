#include "engine/remote/reader.h"

#include <string.h>

#include "base/clock.h"

enum {
    ATTEMPTS = 8,
    /* A thread that wakes during this many reads is taken as running, whatever it seems to be. */
    RESTLESS_WAKES = 2,
};

/* A thread that was caught relinking its frames needs a moment to get past that. */
#define BREATHING_TIME (20 * PV_MICROSECOND)

struct job {
    struct pv_reader *reader;
    struct pv_runtime *runtime;
    struct pv_thread *thread;
    struct pv_runtime_thread *in_runtime;
};

static bool has_stack(enum pv_loss loss)
{
    return loss == PV_LOSS_NONE || loss == PV_LOSS_TRUNCATED;
}

static enum pv_loss walk(const struct job *job, enum pv_motion motion,
                         struct pv_runtime_stack *stack)
{
    return job->runtime->language->walk(job->runtime, job->in_runtime, motion, stack);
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
    enum pv_loss loss = walk(job, PV_MOTION_STILL, &reader->stack);
    if (has_stack(loss) && (walk(job, PV_MOTION_STILL, &reader->second_reading) != loss ||
                            !is_same(&reader->stack, &reader->second_reading)))
        return PV_LOSS_UNSTABLE;
    return loss;
}

static enum pv_loss walk_running(const struct job *job, enum pv_standing standing)
{
    struct pv_reader *reader = job->reader;
    if (standing == PV_STANDING_DETACHED) {
        enum pv_loss loss = walk_twice(job);
        if (has_stack(loss) && !reader->stack.is_attached)
            return loss;
    }
    PV_AUTO(pv_pause) pause = {0};
    if (reader->may_pause)
        pv_pause_begin(&pause, &reader->pauser, job->thread->tid);
    if (pause.hold == PV_HOLD_STOPPED)
        return walk(job, PV_MOTION_STILL, &reader->stack);
    if (pause.hold == PV_HOLD_NONE)
        return walk(job, PV_MOTION_MOVING, &reader->stack);
    pv_thread_doubt_running(job->thread);
    return walk_twice(job);
}

static enum pv_loss read_located(const struct job *job, enum pv_standing standing, bool is_running)
{
    struct pv_reader *reader = job->reader;
    if (standing == PV_STANDING_UNKNOWN)
        return PV_LOSS_UNREADABLE;
    if (standing == PV_STANDING_OUTSIDE ||
        (standing == PV_STANDING_DETACHED && reader->only_if_attached))
        return PV_LOSS_NONE;
    enum pv_loss loss =
        is_running ? walk_running(job, standing) : walk(job, PV_MOTION_STILL, &reader->stack);
    if (has_stack(loss) && !job->runtime->language->confirm(job->runtime, &reader->stack))
        return PV_LOSS_UNKNOWN_CODE;
    return loss;
}

bool pv_reader_read(struct pv_reader *reader, struct pv_subject *subject, struct pv_thread *thread,
                    enum pv_loss *loss)
{
    struct job job = {reader, subject->runtime, thread,
                      pv_subject_track(subject, thread)->in_runtime};
    int wakes = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        enum pv_standing standing =
            job.runtime->language->locate(job.runtime, job.in_runtime, &reader->stack);
        if (standing == PV_STANDING_NO_RUNTIME)
            return false;
        bool is_running = thread->activity == PV_ACTIVITY_RUNNING;
        *loss = read_located(&job, standing, is_running);
        if (!is_running && !pv_thread_stayed_still(&subject->threads, thread)) {
            *loss = PV_LOSS_UNSTABLE;
            wakes++;
        }
        if (has_stack(*loss))
            return true;
        if (*loss == PV_LOSS_UNREADABLE && thread->activity != PV_ACTIVITY_ASLEEP) {
            pv_pauser_settle(&reader->pauser);
            nanosleep(&(struct timespec){.tv_nsec = BREATHING_TIME}, NULL);
        }
        if (pv_thread_poll(&subject->threads, thread) == PV_ACTIVITY_ENDED) {
            *loss = PV_LOSS_THREAD_EXITED;
            break;
        }
        if (wakes >= RESTLESS_WAKES && thread->has_run)
            thread->activity = PV_ACTIVITY_RUNNING;
    }
    reader->stack.frames.count = 0;
    return true;
}

void pv_reader_release(struct pv_reader *reader)
{
    pv_pauser_release(&reader->pauser);
    PV_ARRAY_RELEASE(&reader->stack.frames);
    PV_ARRAY_RELEASE(&reader->second_reading.frames);
}
