#include "resolve/attribution/charging.h"

#include <string.h>

#include "base/clock.h"
#include "profile/analysis/workers.h"
#include "resolve/stack/copy.h"
#include "resolve/stack/frame_names.h"
#include "resolve/state.h"

/* Time for several samples of the caller at the default rate, and short enough for a live view. */
#define HINDSIGHT (300 * PV_MILLISECOND)

enum {
    HELD_LIMIT = 16384 /* 5 MB. Past it, samples go on with what is known. */
};

static struct pv_profile *profile_of(const struct pv_charging *charging)
{
    return charging->backlog->merger.sites.profile;
}

/* NULL for a thread that was never captured. */
static struct pv_thread_charging *find_thread(const struct pv_charging *charging,
                                              const struct pv_thread *thread)
{
    struct pv_thread_state *state = pv_state_find_thread(charging->states, thread);
    return state ? &state->charging : NULL;
}

/* NULL once it has gone on. */
static struct pv_pending_sample *last_held(const struct pv_charging *charging,
                                           const struct pv_thread_charging *thread)
{
    return thread->last_held > charging->moved + charging->first
               ? &charging->held.items[thread->last_held - 1 - charging->moved]
               : NULL;
}

void pv_charging_see(struct pv_charging *charging, struct pv_thread_charging *thread,
                     const struct pv_capture *capture, struct pv_pending_stack resolved)
{
    pv_callers_see(&charging->attribution.callers, capture, resolved, &thread->position);
    if (pv_capture_runtime(capture))
        pv_worker_see(&thread->worker, profile_of(charging), capture);
}

bool pv_charging_hold(struct pv_charging *charging, struct pv_thread_charging *thread,
                      const struct pv_capture *capture, const struct pv_queued_sample *queued)
{
    thread->awaits_snapshot = thread->position.is_outside && pv_capture_may_be_work(capture);
    /* A thread's samples stay in order. */
    if (!thread->awaits_snapshot && !last_held(charging, thread))
        return false;
    pv_unresolved_hold(queued->waiting.unresolved);
    struct pv_pending_sample held = {.queued = *queued, .work.time = capture->time};
    held.work.thread = capture->tracked->id;
    PV_PUSH(&charging->held, held);
    thread->last_held = charging->moved + charging->held.count;
    return true;
}

void pv_charging_take_snapshot(struct pv_charging *charging,
                               const struct pv_thread_snapshot *threads)
{
    for (size_t i = 0; i < threads->worker_count; i++) {
        struct pv_thread_charging *thread = find_thread(charging, threads->workers[i]);
        struct pv_pending_sample *held =
            thread && thread->awaits_snapshot ? last_held(charging, thread) : NULL;
        if (!held)
            continue;
        thread->awaits_snapshot = false;
        held->work.worker = thread->worker;
        held->work.is_complete = threads->is_complete;
        for (size_t k = 0; k < threads->peer_count && thread->worker.pool; k++) {
            const struct pv_thread_charging *peer = find_thread(charging, threads->peers[k]);
            if (peer)
                pv_worker_sample_add_peer(&held->work, &charging->attribution, &peer->position);
            else
                held->work.is_complete = false;
        }
        pv_attribution_learn(&charging->attribution, &held->work);
    }
}

/* False while names are pending. */
static bool await_stack(struct pv_charging *charging, struct pv_pending_stack pending,
                        bool is_final, pv_stack_id *stack)
{
    if (pending.unresolved &&
        !pv_sample_backlog_merge(charging->backlog, pending.unresolved, is_final))
        return false;
    *stack = pending.unresolved ? pending.unresolved->stack : pending.stack;
    return true;
}

/* Leaves out what the caller happened to be doing itself: all above its last Python frame or, with
 * native frames, above its call into the pool. In an OpenMP runtime, that is its momentary business
 * too. */
static pv_stack_id cut_at_call(const struct pv_profile *profile, pv_stack_id stack,
                               const struct pv_worker *worker)
{
    pv_stack_id call = 0;
    for (; stack; stack = profile->stacks.items[stack].caller) {
        const struct pv_frame *frame =
            pv_profile_frame(profile, profile->stacks.items[stack].frame);
        if (pv_frame_kind_is_interpreted(frame->kind))
            return call ?: stack;
        if (frame->module == worker->pool_path)
            call = worker->is_openmp ? profile->stacks.items[stack].caller : stack;
    }
    return 0;
}

/* Puts the frames of `stack`, less its root, on top of `base`. */
static pv_stack_id graft(struct pv_charging *charging, pv_stack_id base, pv_stack_id stack)
{
    struct pv_profile *profile = profile_of(charging);
    charging->frames.count = 0;
    for (; profile->stacks.items[stack].caller; stack = profile->stacks.items[stack].caller)
        PV_PUSH(&charging->frames, profile->stacks.items[stack].frame);
    for (size_t i = charging->frames.count; i-- > 0;)
        base = pv_profile_add_stack(profile, base, charging->frames.items[i]);
    return base;
}

static struct pv_pending_stack stack_of_caller(struct pv_charging *charging,
                                               const struct pv_worker *worker,
                                               const struct pv_candidate *caller)
{
    struct pv_callers *callers = &charging->attribution.callers;
    const struct pv_pending_stack *call =
        pv_callers_use_call(callers, caller->call_path, worker->pool)
            ?: pv_callers_use_call(callers, caller->call_path, worker->client);
    return call ? *call : (struct pv_pending_stack){caller->stack, NULL};
}

static bool pass_on(struct pv_charging *charging, const struct pv_pending_sample *held,
                    bool is_final)
{
    struct pv_profile *profile = profile_of(charging);
    const struct pv_worker *worker = &held->work.worker;
    struct pv_sample sample = held->queued.waiting.sample;
    struct pv_unresolved *unresolved = held->queued.waiting.unresolved;
    if (!await_stack(charging, (struct pv_pending_stack){sample.stack, unresolved}, is_final,
                     &sample.stack))
        return false;
    struct pv_attribution_result result =
        pv_attribution_decide(&charging->attribution, &held->work);
    pv_stack_id call = 0;
    if (result.caller &&
        !await_stack(charging, stack_of_caller(charging, worker, result.caller), is_final, &call))
        return false;
    call = cut_at_call(profile, call, worker);
    if (call) {
        sample.stack =
            graft(charging, pv_profile_add_stack(profile, call, worker->marker), sample.stack);
        sample.state |= PV_SAMPLE_CHARGED;
    }
    if (result.is_spinning)
        sample.stack = pv_profile_add_stack(profile, sample.stack,
                                            pv_profile_add_marker(profile, PV_SPINNING_MARKER));
    profile->run.losses[PV_LOSS_UNWIND_FAILED] +=
        unresolved && unresolved->has_gap ? sample.weight : 0;
    struct pv_queued_sample queued = held->queued;
    queued.waiting.sample = sample;
    queued.waiting.unresolved = NULL;
    pv_wait_queue_add(charging->queue, &queued);
    pv_unresolved_drop(unresolved);
    return true;
}

static void pass_on_until(struct pv_charging *charging, int64_t time, bool is_final)
{
    for (; charging->first < charging->held.count; charging->first++) {
        const struct pv_pending_sample *held = &charging->held.items[charging->first];
        bool is_pressed = charging->held.count - charging->first > HELD_LIMIT;
        if ((held->queued.waiting.sample.time > time && !is_pressed) ||
            !pass_on(charging, held, is_final || is_pressed))
            break;
    }
    size_t left = charging->held.count - charging->first;
    if (left > charging->first || charging->first == 0)
        return;
    memcpy(charging->held.items, charging->held.items + charging->first,
           left * sizeof(*charging->held.items));
    charging->held.count = left;
    charging->moved += charging->first;
    charging->first = 0;
}

void pv_charging_settle(struct pv_charging *charging, int64_t now)
{
    pass_on_until(charging, now - HINDSIGHT, false);
}

void pv_charging_flush(struct pv_charging *charging, int64_t patience)
{
    int64_t deadline = pv_clock_now() + patience;
    while (charging->held.count && pv_clock_now() < deadline &&
           pv_native_names_wait(&charging->backlog->merger.sites, deadline))
        pass_on_until(charging, INT64_MAX, false);
    pass_on_until(charging, INT64_MAX, true);
}

struct carrying {
    struct pv_charging *charging;
    struct pv_profile_copy copy;
};

static pv_stack_id carry_call(void *context, struct pv_pending_stack call)
{
    const struct carrying *carrying = context;
    pv_stack_id stack = 0;
    await_stack(carrying->charging, call, true, &stack);
    return pv_copy_stack(carrying->copy, stack);
}

/* A thread that sleeps in a library is not captured again until it wakes. */
static void carry_thread(struct pv_callers *callers, struct pv_thread_charging *thread,
                         struct pv_profile_copy copy)
{
    struct pv_position *position = &thread->position;
    struct pv_worker *worker = &thread->worker;
    bool is_in_call = position->is_asleep && position->native.libraries[0];
    position->stack = is_in_call ? pv_copy_stack(copy, position->stack) : 0;
    for (size_t i = 0; is_in_call && i < PV_POSITION_LIBRARIES && position->native.libraries[i];
         i++)
        pv_callers_use_call(callers, position->call_path, position->native.libraries[i]);
    if (worker->pool) {
        worker->pool_path = pv_copy_string(copy, worker->pool_path);
        worker->pool_link_name = pv_copy_string(copy, worker->pool_link_name);
        worker->marker = pv_copy_frame(copy, worker->marker);
    }
    thread->last_held = 0;
}

void pv_charging_carry_over(struct pv_charging *charging, struct pv_profile *next)
{
    struct carrying carrying = {charging, {profile_of(charging), next}};
    struct pv_callers *callers = &charging->attribution.callers;
    size_t position = 0;
    for (const struct pv_map_entry *entry;
         (entry = pv_map_next(&charging->states->threads, &position));)
        carry_thread(callers, &((struct pv_thread_state *)(uintptr_t)entry->value)->charging,
                     carrying.copy);
    pv_callers_keep_used(callers, carry_call, &carrying);
}

void pv_charging_release(struct pv_charging *charging)
{
    for (size_t i = charging->first; i < charging->held.count; i++)
        pv_unresolved_drop(charging->held.items[i].queued.waiting.unresolved);
    PV_ARRAY_RELEASE(&charging->held);
    PV_ARRAY_RELEASE(&charging->frames);
    pv_attribution_release(&charging->attribution);
}
