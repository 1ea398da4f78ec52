#include "resolve/waits/waiting.h"

#include "profile/model/ongoing.h"
#include "resolve/stack/compose.h"

/* A thread that wants the GIL wakes every 5 ms, and the scheduler then tells of its wait. This
 * leaves it time to get a CPU. */
#define HINDSIGHT (50 * PV_MILLISECOND)

/* A thread that has woken from a wait for the GIL, only to find it held, would gain nothing from a
 * CPU. So it still waits for the GIL. */
void pv_waiting_classify(const struct pv_capture *capture,
                         const struct pv_classification *classification, struct pv_sample *sample)
{
    bool is_ready = capture->is_ready;
    bool wants_cpu = is_ready && !classification->awaited;
    sample->category = wants_cpu ? PV_CATEGORY_CPU_WAIT : classification->category;
    if (wants_cpu || (capture->is_active && !is_ready))
        sample->state |= PV_SAMPLE_ACTIVE;
    if (classification->is_rough && !is_ready)
        sample->state |= PV_SAMPLE_ROUGH;
}

/* A poll stands for its tick's whole slot. */
static struct pv_gil_span span_of(const struct pv_resolver *resolver,
                                  const struct pv_capture *capture, pv_address gil)
{
    int64_t from = capture->moment ?: capture->time;
    int64_t to = from + (capture->moment ? 1 : pv_run_period(&resolver->profile->run));
    if (capture->wait) {
        from = capture->wait->from;
        to = capture->wait->to;
    }
    return (struct pv_gil_span){pv_gil_holders_key(capture->target->process->pid, gil),
                                from - resolver->first_tick, to - resolver->first_tick};
}

static struct pv_gil_span span_of_wait(const struct pv_resolver *resolver,
                                       const struct pv_capture *capture, pv_address gil)
{
    struct pv_gil_span span = span_of(resolver, capture, gil);
    if (capture->wait)
        span.from = PV_MIN(span.from, capture->wait->began - resolver->first_tick);
    return span;
}

void pv_waiting_note(struct pv_resolver *resolver, const struct pv_capture *capture,
                     const struct pv_classification *classification)
{
    if (!resolver->queue.is_used || !classification->awaited)
        return;
    struct pv_gil_span span = span_of_wait(resolver, capture, classification->awaited);
    if (capture->kind == PV_CAPTURE_ONGOING)
        span.to = pv_clock_now() - resolver->first_tick;
    pv_gil_holders_note_wait(&resolver->queue.holders, span);
}

static void add_waker(struct pv_resolver *resolver, const struct pv_scheduled_wait *wait,
                      struct pv_queued_sample *queued)
{
    struct pv_sample *sample = &queued->waiting.sample;
    if (sample->category == PV_CATEGORY_CPU_WAIT)
        return;
    /* Its timeouts are no end, and leave its waits uncounted. */
    bool wants_gil = sample->category == PV_CATEGORY_GIL_WAIT;
    sample->waits = wants_gil ? 0 : wait->count;
    if (wants_gil || wait->waker == PV_WAKER_THREAD)
        queued->wait_id = wait->id;
    else
        sample->link = pv_wakers_link_marker(resolver->profile, wait);
}

struct pv_queued_sample pv_waiting_prepare(struct pv_resolver *resolver,
                                           const struct pv_capture *capture,
                                           struct pv_thread_state *thread,
                                           const struct pv_resolved *resolved,
                                           struct pv_sample sample)
{
    pv_address awaited = resolved->classification.awaited;
    struct pv_queued_sample queued = {
        {sample, resolved->stack.unresolved, .opens = capture->kind == PV_CAPTURE_ONGOING},
        .due = sample.time,
        .span = awaited ? span_of_wait(resolver, capture, awaited)
                        : span_of(resolver, capture, resolved->held_gil),
    };
    if (queued.waiting.opens) {
        queued.waiting.ongoing = thread->ongoing =
            thread->ongoing ?: pv_ongoing_waits_reserve(resolver->profile);
        return queued;
    }
    if (capture->wait || capture->moment)
        queued.due = queued.span.to + PV_MAX(HINDSIGHT, pv_run_period(&resolver->profile->run));
    if (capture->wait) {
        PV_SWAP(queued.waiting.ongoing, thread->ongoing);
        add_waker(resolver, capture->wait, &queued);
    }
    return queued;
}

void pv_waiting_close(struct pv_resolver *resolver, struct pv_thread_state *thread)
{
    if (thread->ongoing)
        pv_wait_queue_add(&resolver->queue,
                          &(struct pv_queued_sample){.waiting.ongoing = thread->ongoing});
    thread->ongoing = 0;
}

void pv_waiting_take_waker(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    struct pv_resolved resolved = {.loss = capture->loss,
                                   .is_native = pv_capture_is_outside(capture)};
    pv_resolver_compose(resolver, capture, &resolved);
    pv_link_id link = pv_profile_add_link(
        resolver->profile, (struct pv_link){pv_identities_thread(&resolver->identities, capture),
                                            resolved.stack.stack});
    for (size_t i = 0; i < capture->woken_count; i++)
        pv_wakers_note(&resolver->queue.wakers, capture->woken[i], link,
                       capture->time - resolver->first_tick);
}
