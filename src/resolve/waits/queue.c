#include "resolve/waits/queue.h"

/* Longer than a sample can be held before it comes here, between two steps included. */
#define GIL_MEMORY (2 * PV_SECOND)

void pv_wait_queue_add(struct pv_wait_queue *queue, const struct pv_queued_sample *queued)
{
    if (!queue->is_used) {
        pv_sample_backlog_add(queue->backlog, &queued->waiting);
        return;
    }
    pv_unresolved_hold(queued->waiting.unresolved);
    PV_PUSH(&queue->samples, *queued);
}

static struct pv_profile *profile_of(const struct pv_wait_queue *queue)
{
    return queue->backlog->merger.sites.profile;
}

static void note_holder(struct pv_wait_queue *queue, const struct pv_queued_sample *queued)
{
    const struct pv_waiting_sample *waiting = &queued->waiting;
    struct pv_unresolved *unresolved = waiting->unresolved;
    if (!unresolved || pv_sample_backlog_merge(queue->backlog, unresolved, false))
        pv_gil_holders_note_holder(
            &queue->holders,
            (struct pv_gil_holder){
                queued->span,
                {waiting->sample.thread, unresolved ? unresolved->stack : waiting->sample.stack}});
}

/* A thread can sleep with the GIL for long before another wants it. That part goes on apart. */
static void mark_holder(struct pv_wait_queue *queue, struct pv_queued_sample *queued)
{
    struct pv_sample *sample = &queued->waiting.sample;
    int64_t wanted = pv_gil_holders_first_wanted(&queue->holders, queued->span);
    int64_t period = pv_run_period(&profile_of(queue)->run);
    struct pv_waiting_sample before = {*sample, .unresolved = queued->waiting.unresolved};
    if (wanted == INT64_MAX ||
        (sample->weight > 1 && !pv_sample_clip(sample, period, wanted, INT64_MAX)))
        return;
    sample->state |= PV_SAMPLE_BLOCKS_OTHERS;
    before.sample.weight -= sample->weight;
    before.sample.waits = 0;
    if (!before.sample.weight)
        return;
    pv_sample_backlog_add(queue->backlog, &before);
    sample->continuity = PV_CONTINUITY_UNMOVED;
}

static void link_waker(struct pv_wait_queue *queue, struct pv_queued_sample *queued)
{
    struct pv_sample *sample = &queued->waiting.sample;
    sample->link = pv_wakers_find(&queue->wakers, queued->wait_id);
    const struct pv_link *holder = !sample->link && sample->category == PV_CATEGORY_GIL_WAIT
                                       ? pv_gil_holders_find(&queue->holders, queued->span)
                                       : NULL;
    if (holder) {
        sample->link = pv_profile_add_link(profile_of(queue), *holder);
        sample->state |= PV_SAMPLE_LINKS_OWNER;
    }
}

void pv_wait_queue_settle(struct pv_wait_queue *queue, int64_t time)
{
    pv_gil_holders_sort(&queue->holders);
    struct pv_queued_sample *samples = queue->samples.items;
    size_t done = 0;
    for (; done < queue->samples.count && samples[done].due <= time; done++) {
        struct pv_queued_sample *queued = &samples[done];
        if (queued->waiting.sample.state & PV_SAMPLE_HOLDS_GIL) {
            note_holder(queue, queued);
            mark_holder(queue, queued);
        }
        if (queued->wait_id)
            link_waker(queue, queued);
        pv_sample_backlog_add(queue->backlog, &queued->waiting);
        pv_unresolved_drop(queued->waiting.unresolved);
    }
    queue->samples.count -= done;
    if (done)
        memmove(samples, samples + done, queue->samples.count * sizeof(*samples));
    pv_gil_holders_forget(&queue->holders, time - GIL_MEMORY);
}

void pv_wait_queue_release(struct pv_wait_queue *queue)
{
    PV_EACH (queued, &queue->samples)
        pv_unresolved_drop(queued->waiting.unresolved);
    PV_ARRAY_RELEASE(&queue->samples);
    pv_gil_holders_release(&queue->holders);
    pv_wakers_release(&queue->wakers);
}
