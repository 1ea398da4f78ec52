#include "engine/remote/preempted_read.h"

/* Two of the longest scheduler ticks that are usual. */
#define NATIVE_GRACE (8 * PV_MILLISECOND)
#define POLL_GAP (100 * PV_MICROSECOND)

enum {
    BACKOFF =
        8, /* samples for which the timer event is used instead, after such a wait was in vain */
};

static bool is_prompt(const struct pv_attempt *attempt)
{
    return pv_preemptor_is_prompt(&attempt->reader->preemptor, attempt->capture->thread->stat.cpu);
}

void pv_preempted_read_prepare(struct pv_attempt *attempt)
{
    struct pv_tracked_thread *tracked = attempt->capture->tracked;
    bool follows_switches = pv_attempt_follows_switches(attempt);
    if (attempt->is_last)
        return;
    if (!attempt->wants_native) {
        if (tracked->was_attached && is_prompt(attempt))
            pv_attempt_preempt(attempt);
    } else if (tracked->preemption_backoff) {
        tracked->preemption_backoff--;
    } else if (follows_switches && !tracked->was_outside) {
        pv_attempt_preempt(attempt);
    }
}

/* A thread that was outside the runtime may have entered it since, as its native frames would show.
 */
static enum pv_loss read_held(struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    attempt->is_held = true;
    if (attempt->standing == PV_STANDING_OUTSIDE)
        pv_attempt_locate(attempt);
    enum pv_loss loss = pv_attempt_walk(attempt);
    bool has_copy = pv_attempt_copy_switched(attempt);
    bool stayed = pv_thread_stayed_preempted(&capture->subject->threads, capture->thread);
    pv_preemption_release(&attempt->preemption);
    if (!stayed)
        return PV_LOSS_UNSTABLE;
    return has_copy ? pv_attempt_unwind(attempt, loss) : loss;
}

static bool is_runnable(const struct pv_capture *capture)
{
    struct pv_stat stat;
    return pv_thread_read_stat(&capture->subject->threads, capture->thread, &stat) &&
           stat.state == 'R';
}

/* A moving read has no native frames. So they are worth waiting until the thread loses its CPU, to
 * pitviper or to any other, unless it goes to sleep first. */
static enum pv_loss read_late(struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    enum pv_loss loss = pv_attempt_walk_running(attempt);
    int64_t deadline = pv_clock_now() + NATIVE_GRACE;
    enum pv_activity activity;
    while ((activity = pv_thread_poll(&capture->subject->threads, capture->thread)) ==
               PV_ACTIVITY_RUNNING &&
           pv_clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = POLL_GAP}, NULL);
    if (activity == PV_ACTIVITY_READY)
        return read_held(attempt);
    capture->tracked->preemption_backoff = BACKOFF;
    return loss;
}

/* A late preemption comes when the thread has gone to sleep, and waiting for one would miss the end
 * of each burst of work. So where one may be late, the thread is first read as it moves. */
static enum pv_loss read_moving_first(struct pv_attempt *attempt)
{
    const struct pv_capture *capture = attempt->capture;
    enum pv_loss loss = pv_attempt_walk_running(attempt);
    bool wants_values = attempt->reader->locals.value_size && attempt->reader->stack.frames.count;
    if ((!capture->is_approximate && !wants_values) || attempt->is_last)
        return loss;
    if (!pv_attempt_preempt(attempt))
        return loss;
    if (!pv_attempt_await_preemption(attempt)) {
        attempt->may_improve = attempt->reader->is_patient && capture->is_approximate;
        return loss;
    }
    return attempt->reader->is_patient || is_runnable(capture) ? read_held(attempt) : loss;
}

enum pv_loss pv_preempted_read(struct pv_attempt *attempt)
{
    bool starts_with_preemption =
        attempt->preemption.holder ||
        (attempt->standing == PV_STANDING_ATTACHED && is_prompt(attempt) && !attempt->is_last);
    if (!starts_with_preemption)
        return read_moving_first(attempt);
    if (pv_attempt_preempt(attempt) && pv_attempt_await_preemption(attempt))
        return read_held(attempt);
    if (attempt->wants_native && attempt->preemption.holder && attempt->capture->tracked->switches)
        return read_late(attempt);
    /* The scheduler may have given the CPU to a third thread, which serves as well. */
    if (pv_thread_poll(&attempt->capture->subject->threads, attempt->capture->thread) ==
        PV_ACTIVITY_READY)
        return read_held(attempt);
    pv_preemption_release(&attempt->preemption);
    return pv_attempt_walk_running(attempt);
}
