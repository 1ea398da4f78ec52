#include "resolve/resolver.h"

#include "base/clock.h"
#include "resolve/stack/compose.h"
#include "resolve/stack/locals.h"
#include "resolve/waits/waiting.h"

/* Far longer than the largest debug files take, but an end to a file system that hangs. A service
 * manager's own patience with the agent is ten seconds or more. */
#define NAMING_PATIENCE (30 * PV_SECOND)
#define HOST_NAMING_PATIENCE (3 * PV_SECOND)

/* A target can make names without end. The agent holds several profiles at once. */
#define PROFILE_LIMIT ((size_t)512 << 20)
#define HOST_PROFILE_LIMIT ((size_t)64 << 20)

void pv_resolver_init(struct pv_resolver *resolver, struct pv_profile *profile,
                      const struct pv_resolver_options *options)
{
    profile->size_limit = options->tagger ? HOST_PROFILE_LIMIT : PROFILE_LIMIT;
    *resolver = (struct pv_resolver){
        .profile = profile,
        .options = *options,
        .identities = {profile, &resolver->states, options->tagger},
        .names.unqualifies = options->unqualifies_names,
        .queue.backlog = &resolver->backlog,
        .charging = {&resolver->backlog, &resolver->queue, .states = &resolver->states},
        .tasks = {options->tasks, &resolver->identities, .names = &resolver->names,
                  .labels = &resolver->labels},
        .backlog.merger.sites = {.profile = profile,
                                 .keeps_plumbing = options->keeps_plumbing,
                                 .skips_source = options->tagger != NULL},
    };
    resolver->queue.is_used = pv_resolver_follows_waits(resolver);
}

void pv_resolver_release(struct pv_resolver *resolver)
{
    /* What is added afterwards, such as the host's name, comes from no target. */
    if (resolver->profile)
        resolver->profile->size_limit = 0;
    pv_state_release(&resolver->states);
    pv_kernel_symbols_release(&resolver->kernel_symbols);
    pv_frame_names_release(&resolver->names);
    pv_fork_points_release(&resolver->fork_points);
    pv_generated_release(&resolver->generated);
    pv_unresolved_release(&resolver->unresolved);
    pv_label_resolver_release(&resolver->labels);
    pv_task_resolver_release(&resolver->tasks);
    pv_wait_queue_release(&resolver->queue);
    pv_charging_release(&resolver->charging);
    pv_sample_backlog_release(&resolver->backlog);
    pv_text_release(&resolver->text);
}

static bool is_wanted(const struct pv_resolver *resolver, const struct pv_capture *capture,
                      const struct pv_resolved *resolved)
{
    return (capture->weight || capture->kind == PV_CAPTURE_ONGOING) &&
           (resolver->profile->run.mode != PV_MODE_GIL || resolved->holds_gil) &&
           !((resolved->is_native || capture->is_exiting) &&
             resolver->options.hides_native_threads);
}

static bool may_be_charged(const struct pv_resolver *resolver, const struct pv_capture *capture)
{
    return resolver->options.charges_workers && !capture->copy_pid;
}

static void pass_on(struct pv_resolver *resolver, const struct pv_capture *capture,
                    struct pv_thread_state *thread, const struct pv_queued_sample *queued)
{
    if (!may_be_charged(resolver, capture) ||
        !pv_charging_hold(&resolver->charging, &thread->charging, capture, queued))
        pv_wait_queue_add(&resolver->queue, queued);
}

/* Keeps a sample until the owner of what its thread waits for is known. A later capture may replace
 * the thread's last stack before then. */
static void hold(struct pv_thread_state *thread, const struct pv_queued_sample *queued)
{
    thread->ownership.is_holding = true;
    thread->ownership.held = *queued;
    pv_unresolved_hold(queued->waiting.unresolved);
}

static void release_held(struct pv_resolver *resolver, const struct pv_capture *capture,
                         struct pv_thread_state *thread)
{
    if (!thread->ownership.is_holding)
        return;
    thread->ownership.is_holding = false;
    if (capture->awaited)
        pv_owners_link(resolver, capture->awaited, &thread->ownership.held.waiting.sample);
    pass_on(resolver, capture, thread, &thread->ownership.held);
    pv_unresolved_drop(PV_TAKE(thread->ownership.held.waiting.unresolved));
}

/* Only a dump has these. */
static void describe_thread(struct pv_profile *profile, const struct pv_capture *capture,
                            enum pv_loss loss, pv_thread_id id)
{
    if (capture->blocked_in) {
        profile->threads.items[id].blocked_in = pv_profile_add_string(profile, capture->blocked_in);
        profile->threads.items[id].blocked_on = pv_profile_add_string(profile, capture->blocked_on);
    }
    /* They are matched to frames by counting, which a frame without a name would upset. */
    if (capture->locals && pv_loss_keeps_frames(loss))
        profile->threads.items[id].locals = pv_locals_enter(profile, capture->locals);
}

static void seek_fork(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    struct pv_process_entry *entry =
        &pv_state_of_process(&resolver->states, capture->target)->entry;
    if (entry->has_parent && !entry->has_sought_fork && !capture->copy_pid)
        entry->has_sought_fork = pv_fork_points_find(&resolver->fork_points, &resolver->names,
                                                     resolver->profile, entry->id, capture);
}

static void add_sample(struct pv_resolver *resolver, const struct pv_capture *capture,
                       struct pv_thread_state *thread, const struct pv_resolved *last)
{
    struct pv_profile *profile = resolver->profile;
    profile->run.losses[PV_LOSS_UNWIND_FAILED] += last->has_gap ? capture->weight : 0;
    profile->run.losses[PV_LOSS_NOT_UNWOUND] += last->lacks_native ? capture->weight : 0;
    profile->run.losses[PV_LOSS_APPROXIMATE] += capture->is_approximate ? capture->weight : 0;
    profile->run.losses[PV_LOSS_LABELS] += last->labels.are_unconfirmed ? capture->weight : 0;
    struct pv_sample sample = {
        .time = capture->time - resolver->first_tick,
        .thread = pv_identities_thread(&resolver->identities, capture),
        .stack = last->stack.stack,
        .state = last->holds_gil ? PV_SAMPLE_HOLDS_GIL : 0,
        .weight = capture->weight,
        .labels = last->labels.set,
        .request = last->labels.request,
        .tid = capture->thread->tid,
        .continuity = pv_continuity_follow(&thread->continuity, capture, last->turn),
    };
    pv_waiting_classify(capture, &last->classification, &sample);
    int64_t last_tick = sample.time + (PV_MAX(sample.weight, 1) - 1) * pv_run_period(&profile->run);
    resolver->latest_sample = PV_MAX(resolver->latest_sample, last_tick);
    if (capture->target->process->forked_without_exec)
        seek_fork(resolver, capture);
    describe_thread(profile, capture, last->loss, sample.thread);
    release_held(resolver, capture, thread);
    struct pv_queued_sample queued = pv_waiting_prepare(resolver, capture, thread, last, sample);
    if (capture->awaits_owner && !resolver->options.notes_blocked_calls)
        hold(thread, &queued);
    else
        pass_on(resolver, capture, thread, &queued);
}

static struct pv_resolved_labels resolve_labels(struct pv_resolver *resolver,
                                                const struct pv_capture *capture,
                                                struct pv_thread_state *thread)
{
    if (!capture->labels || !capture->stack->frames.count)
        return (struct pv_resolved_labels){0};
    return pv_label_resolver_take(
        &resolver->labels, resolver->profile, &capture->labels->found, &capture->labels->text,
        capture->target->id ^ (uint64_t)capture->copy_pid << 32, &thread->last_request);
}

static enum pv_loss loss_of(const struct pv_capture *capture)
{
    bool is_unread = capture->loss == PV_LOSS_UNREADABLE || capture->loss == PV_LOSS_RUNTIME_UNREAD;
    return is_unread && pv_process_is_hung(capture->target->process) ? PV_LOSS_HUNG : capture->loss;
}

static void take_sample(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    struct pv_thread_state *thread = pv_state_of_thread(&resolver->states, capture->tracked);
    struct pv_resolved *last = capture->wait ? &thread->last_wait : &thread->last;
    if (capture->stack) {
        last->loss = loss_of(capture);
        last->lacks_native = capture->lacks_native;
        last->classification = pv_category_classify(capture, &last->classification);
        last->holds_gil = capture->stack->is_attached;
        last->held_gil = capture->held_gil;
        last->turn = capture->stack->turn;
        last->is_native = pv_capture_is_outside(capture);
    }
    pv_waiting_note(resolver, capture, &last->classification);
    if (!is_wanted(resolver, capture, last))
        return;

    bool has_sample = last->loss == PV_LOSS_NONE || pv_loss_causes[last->loss].frame;
    if (has_sample && capture->stack) {
        pv_resolver_compose(resolver, capture, last);
        last->labels = resolve_labels(resolver, capture, thread);
    }
    /* A wait is told of too late to show where its thread is now. */
    if (capture->stack && !capture->wait && may_be_charged(resolver, capture))
        pv_charging_see(&resolver->charging, &thread->charging, capture, last->stack);
    /* Only now, as the thread's next capture may rely on this stack. */
    if (resolver->options.skips_idle_holders && !capture->is_active)
        return;
    if (last->loss != PV_LOSS_NONE)
        resolver->profile->run.losses[last->loss] += capture->weight;
    if (has_sample && (last->loss == PV_LOSS_NONE || !resolver->options.drops_lost_stacks))
        add_sample(resolver, capture, thread, last);
}

static void take_context(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    struct pv_thread_state *thread = pv_state_of_thread(&resolver->states, capture->tracked);
    struct pv_resolved resolved = {.loss = capture->loss};
    if (capture->stack->frames.count)
        pv_resolver_compose(resolver, capture, &resolved);
    pv_charging_see(&resolver->charging, &thread->charging, capture, resolved.stack);
    pv_unresolved_drop(resolved.stack.unresolved);
}

static void take_resident(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    struct pv_resident reading = {capture->time - resolver->first_tick,
                                  pv_identities_process(&resolver->identities, capture->target),
                                  capture->resident};
    pv_growth_take(&pv_state_of_process(&resolver->states, capture->target)->growth,
                   resolver->profile, reading);
}

/* The source has to know at once who took memory, so a worker is not held for its caller. */
static bool gives_work_to(struct pv_resolver *resolver, const struct pv_capture *capture,
                          const struct pv_tracked_thread *tracked)
{
    const struct pv_worker *worker =
        &pv_state_of_thread(&resolver->states, tracked)->charging.worker;
    const struct pv_callers *callers = &resolver->charging.attribution.callers;
    uint64_t site = pv_capture_site(capture);
    if (!worker->pool)
        return false;
    if (pv_callers_have_seen(callers, site, worker->pool))
        return true;
    /* An OpenMP worker writes only while its caller is in a call, and a brief one may never have
     * been sampled. Where another thread sleeps or works for long is soon known. */
    return worker->is_openmp &&
           (pv_callers_know(callers, site) ? pv_callers_have_seen(callers, site, worker->client)
                                           : !capture->stack->is_attached);
}

static void take_taker(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    struct pv_taker_request *request = capture->taker_request;
    if (!pv_loss_keeps_frames(capture->loss) ||
        (request->worker && !gives_work_to(resolver, capture, request->worker)))
        return;
    struct pv_resolved resolved = {.loss = capture->loss,
                                   .is_native = pv_capture_is_outside(capture)};
    pv_resolver_compose(resolver, capture, &resolved);
    request->taker =
        pv_growth_taker(pv_identities_thread(&resolver->identities, capture), resolved.stack.stack);
}

static void deliver(void *context, const struct pv_capture *capture)
{
    struct pv_resolver *resolver = context;
    switch (capture->kind) {
    case PV_CAPTURE_SAMPLE:
        take_sample(resolver, capture);
        if (capture->wait)
            pv_waiting_close(resolver, pv_state_of_thread(&resolver->states, capture->tracked));
        break;
    case PV_CAPTURE_ONGOING:
        take_sample(resolver, capture);
        break;
    case PV_CAPTURE_WAKER:
        pv_waiting_take_waker(resolver, capture);
        break;
    case PV_CAPTURE_QUOTA:
        resolver->profile->run.quota = *capture->quota;
        break;
    case PV_CAPTURE_CONTEXT:
        take_context(resolver, capture);
        break;
    case PV_CAPTURE_THREADS:
        pv_charging_take_snapshot(&resolver->charging, capture->snapshot);
        break;
    case PV_CAPTURE_TASKS:
        pv_task_resolver_take(&resolver->tasks,
                              &pv_state_of_process(&resolver->states, capture->target)->tasks,
                              capture, capture->time - resolver->first_tick);
        break;
    case PV_CAPTURE_RESIDENT:
        take_resident(resolver, capture);
        break;
    case PV_CAPTURE_AWAITED:
        if (resolver->options.notes_blocked_calls)
            pv_owners_describe(resolver, capture);
        else
            release_held(resolver, capture,
                         pv_state_of_thread(&resolver->states, capture->tracked));
        break;
    case PV_CAPTURE_TAKER:
        take_taker(resolver, capture);
        break;
    case PV_CAPTURE_MEMORY:
        pv_growth_take_report(&pv_state_of_process(&resolver->states, capture->target)->growth,
                              resolver->profile, capture->memory, resolver->first_tick);
        break;
    }
}

static void lose(void *context, enum pv_loss loss, uint64_t count)
{
    struct pv_resolver *resolver = context;
    resolver->profile->run.losses[loss] += count;
}

struct pv_capture_sink pv_resolver_sink(struct pv_resolver *resolver)
{
    const struct pv_resolver_options *options = &resolver->options;
    struct pv_capture_needs needs = {
        .thread_snapshots = options->charges_workers,
        .held_gil = pv_resolver_follows_waits(resolver),
        .blocked_calls = options->notes_blocked_calls && !options->hides_waits,
        .running_tasks = options->tasks == PV_TASKS_LISTED,
    };
    return (struct pv_capture_sink){deliver, lose, resolver, needs};
}

void pv_resolver_drop_thread(struct pv_resolver *resolver, const struct pv_tracked_thread *tracked)
{
    struct pv_thread_state *thread = pv_state_of_thread(&resolver->states, tracked);
    if (thread->ownership.is_holding)
        pv_wait_queue_add(&resolver->queue, &thread->ownership.held);
    pv_waiting_close(resolver, thread);
    pv_state_drop_thread(&resolver->states, tracked->id);
}

void pv_resolver_end_tick(struct pv_resolver *resolver, int64_t time)
{
    pv_charging_settle(&resolver->charging, time - resolver->first_tick);
    pv_wait_queue_settle(&resolver->queue, time - resolver->first_tick);
}

bool pv_resolver_settle(struct pv_resolver *resolver, int64_t patience)
{
    int64_t deadline = pv_clock_now() + patience;
    return pv_sample_backlog_settle(&resolver->backlog, patience) &&
           (!resolver->charging.held.count ||
            pv_native_names_wait(&resolver->backlog.merger.sites, deadline));
}

static void flush(struct pv_resolver *resolver, int64_t patience)
{
    int64_t deadline = pv_clock_now() + patience;
    pv_charging_flush(&resolver->charging, patience);
    pv_wait_queue_settle(&resolver->queue, INT64_MAX);
    pv_sample_backlog_flush(&resolver->backlog, deadline - pv_clock_now());
}

void pv_resolver_finish(struct pv_resolver *resolver)
{
    flush(resolver, resolver->options.tagger ? HOST_NAMING_PATIENCE : NAMING_PATIENCE);
}

void pv_resolver_restart(struct pv_resolver *resolver, struct pv_profile *profile)
{
    flush(resolver, 0);
    pv_state_leave_profile(&resolver->states);
    pv_charging_carry_over(&resolver->charging, profile);

    struct pv_resolver old = *resolver;
    pv_resolver_init(resolver, profile, &old.options);
    PV_SWAP(resolver->states, old.states);
    PV_SWAP(resolver->kernel_symbols, old.kernel_symbols);
    PV_SWAP(resolver->charging.attribution, old.charging.attribution);
    PV_SWAP(resolver->backlog.merger.sites.names, old.backlog.merger.sites.names);
    pv_resolver_release(&old);
    if (resolver->backlog.merger.sites.names)
        pv_symbolizer_drop_idle(resolver->backlog.merger.sites.names);
}
