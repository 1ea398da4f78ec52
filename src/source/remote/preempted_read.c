#include "source/remote/preempted_read.h"

#define POLL_GAP (100 * PV_MICROSECOND)

enum {
    SHORTEST_BACKOFF = 8,
    LONGEST_BACKOFF = 512,
    /* A thread that has not slept over this many polls is not working in short bursts. */
    WAKEFUL_POLLS = 4,
};

static bool is_prompt(const struct pv_attempt *attempt)
{
    return pv_preemptor_is_prompt(&attempt->reader->preemptor, attempt->capture->thread->stat.cpu);
}

/* A late preemption comes when the thread goes to sleep, if it does, and so would miss the end of
 * each burst of work. For any other thread it is as good as one on time. Native frames, which a
 * moving read lacks, are worth a try in any case. */
static bool may_be_late(const struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    bool is_worth_it = attempt->wants_native ? capture->tracked->switches != NULL
                                             : capture->thread->wakeful_polls >= WAKEFUL_POLLS;
    return is_worth_it && !capture->tracked->backoff_left;
}

void pv_preempted_read_prepare(struct pv_attempt *attempt)
{
    struct pv_tracked_thread *tracked = attempt->capture->tracked;
    pv_attempt_follows_switches(attempt);
    tracked->backoff_left -= tracked->backoff_left > 0;
    bool is_needed = attempt->wants_native ? !tracked->was_outside && may_be_late(attempt)
                                           : tracked->was_attached;
    if (is_needed && !attempt->is_last)
        pv_attempt_preempt(attempt);
}

static enum pv_loss read_held(struct pv_attempt *attempt)
{
    attempt->is_held = true;
    /* It may have entered the runtime since, and its native frames would show that. */
    if (attempt->attach_state == PV_ATTACH_OUTSIDE)
        pv_attempt_locate(attempt);
    enum pv_loss loss = pv_attempt_walk(attempt);
    bool has_copy = pv_attempt_copy_switched(attempt);
    if (!pv_attempt_end_preemption(attempt))
        return PV_LOSS_UNSTABLE;
    return has_copy ? pv_attempt_unwind(attempt, loss) : loss;
}

static enum pv_activity poll_again(const struct pv_capture *capture)
{
    return pv_thread_poll(&capture->target->threads, capture->thread);
}

static bool await_loss_of_cpu(struct pv_attempt *attempt)
{
    struct pv_tracked_thread *tracked = attempt->capture->tracked;
    int64_t deadline =
        attempt->wants_native ? attempt->reader->deadline : attempt->reader->grace_end;
    enum pv_activity activity;
    bool has_come;
    do {
        nanosleep(&(struct timespec){.tv_nsec = POLL_GAP}, NULL);
        has_come = pv_preemption_time(&attempt->preemption) >= attempt->preemption.began;
        activity = poll_again(attempt->capture);
    } while (activity == PV_ACTIVITY_RUNNING && !has_come && pv_clock_now() < deadline);
    /* On a loaded machine the reader can sleep through the whole of it. */
    bool was_missed = activity == PV_ACTIVITY_RUNNING && has_come;
    attempt->may_improve |= was_missed;
    unsigned longer =
        PV_MIN(PV_MAX(2 * tracked->backoff, (unsigned)SHORTEST_BACKOFF), (unsigned)LONGEST_BACKOFF);
    tracked->backoff = tracked->backoff_left =
        activity == PV_ACTIVITY_READY || was_missed ? 0 : longer;
    return activity == PV_ACTIVITY_READY;
}

static enum pv_loss read_late(struct pv_attempt *attempt)
{
    struct pv_thread_reader *reader = attempt->reader;
    /* The scheduler may have given the CPU to a third thread, which serves as well. */
    if (poll_again(attempt->capture) == PV_ACTIVITY_READY)
        return read_held(attempt);
    if (!may_be_late(attempt) || (!attempt->wants_native && pv_clock_now() >= reader->grace_end))
        pv_preemption_release(&attempt->preemption);
    enum pv_loss loss = pv_attempt_walk_running(attempt);
    bool may_gain = attempt->capture->is_approximate || attempt->wants_native;
    if (may_gain && attempt->preemption.holder && await_loss_of_cpu(attempt))
        return read_held(attempt);
    attempt->may_improve |= may_gain && reader->is_patient;
    return loss;
}

static bool is_runnable(const struct pv_capture *capture)
{
    struct pv_stat stat;
    return pv_thread_read_stat(&capture->target->threads, capture->thread, &stat) &&
           stat.state == 'R';
}

/* Even the wait for a preemption that does not come would shift the sample within a short burst. */
static enum pv_loss read_moving_first(struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    enum pv_loss loss = pv_attempt_walk_running(attempt);
    bool wants_values = attempt->reader->locals.value_size && attempt->reader->stack.frames.count;
    if ((!capture->is_approximate && !wants_values) || attempt->is_last ||
        !pv_attempt_preempt(attempt))
        return loss;
    if (!pv_attempt_await_preemption(attempt)) {
        attempt->may_improve = attempt->reader->is_patient && capture->is_approximate;
        return loss;
    }
    return attempt->reader->is_patient || is_runnable(capture) ? read_held(attempt) : loss;
}

enum pv_loss pv_preempted_read(struct pv_attempt *attempt)
{
    if (attempt->attach_state == PV_ATTACH_ATTACHED && !attempt->is_last)
        pv_attempt_preempt(attempt);
    if (!attempt->preemption.holder ||
        !(attempt->reader->is_patient || is_prompt(attempt) || may_be_late(attempt)))
        return read_moving_first(attempt);
    return pv_attempt_await_preemption(attempt) ? read_held(attempt) : read_late(attempt);
}
