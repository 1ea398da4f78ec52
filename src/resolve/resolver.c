#include "resolve/resolver.h"

#include "base/clock.h"
#include "resolve/stack/compose.h"
#include "resolve/stack/locals.h"

/* Far longer than the largest debug files take, but an end to a file system that hangs. */
#define NAMING_PATIENCE (30 * PV_SECOND)

/* A target can make names without end. The agent holds several profiles at once. */
#define PROFILE_LIMIT ((size_t)512 << 20)
#define HOST_PROFILE_LIMIT ((size_t)64 << 20)

void pv_resolver_init(struct pv_resolver *resolver, struct pv_profile *profile,
                      const struct pv_resolver_options *options)
{
    profile->size_limit = options->is_host_wide ? HOST_PROFILE_LIMIT : PROFILE_LIMIT;
    *resolver = (struct pv_resolver){
        .profile = profile,
        .options = *options,
        .names.unqualifies = options->unqualifies_names,
        .charging.backlog = &resolver->backlog,
        .tasks = {options->tasks, profile, .names = &resolver->names},
        .backlog.merger.sites = {.profile = profile,
                                 .keeps_plumbing = options->keeps_plumbing,
                                 .skips_source = options->is_host_wide},
        .growth.profile = profile,
    };
}

void pv_resolver_release(struct pv_resolver *resolver)
{
    /* What is added afterwards, such as the host's name, comes from no target. */
    if (resolver->profile)
        resolver->profile->size_limit = 0;
    pv_frame_names_release(&resolver->names);
    pv_generated_release(&resolver->generated);
    pv_unresolved_release(&resolver->unresolved);
    pv_growth_release(&resolver->growth);
    pv_task_resolver_release(&resolver->tasks);
    pv_gil_holders_release(&resolver->holders);
    pv_charging_release(&resolver->charging);
    pv_backlog_release(&resolver->backlog);
    pv_text_release(&resolver->text);
}

void pv_resolver_add_target(struct pv_resolver *resolver, struct pv_target *target,
                            struct pv_target *parent)
{
    target->watches_collector = resolver->options.marks_collections;
    pv_identities_add_target(resolver->profile, target, parent);
}

static bool is_wanted(const struct pv_resolver *resolver, const struct pv_capture *capture,
                      const struct pv_thread_notes *notes)
{
    return (resolver->profile->run.mode != PV_MODE_GIL || notes->holds_gil) &&
           !((notes->is_native || capture->is_exiting) && resolver->options.hides_native_threads);
}

/* Notes a wait, and gives the key of the GIL that the thread holds, or 0. */
static uint64_t note_gil(struct pv_resolver *resolver, const struct pv_capture *capture,
                         const struct pv_thread_notes *notes)
{
    struct pv_runtime *runtime = capture->target->runtime;
    pid_t pid = capture->target->process->pid;
    if (notes->classification.awaited)
        pv_gil_holders_note_wait(&resolver->holders,
                                 pv_gil_holders_key(pid, notes->classification.awaited));
    if (!notes->holds_gil || !runtime)
        return 0;
    return pv_gil_holders_key(pid,
                              runtime->language->gil_of(runtime, capture->tracked->in_runtime));
}

static bool may_be_charged(const struct pv_resolver *resolver, const struct pv_capture *capture)
{
    return resolver->options.charges_workers && !capture->copy_pid;
}

static void pass_on(struct pv_resolver *resolver, const struct pv_capture *capture,
                    const struct pv_thread_notes *notes, const struct pv_sample *sample)
{
    struct pv_waiting_sample waiting = {
        *sample, notes->unresolved,
        pv_resolver_follows_waits(resolver) ? note_gil(resolver, capture, notes) : 0};
    if (may_be_charged(resolver, capture) &&
        pv_charging_hold(&resolver->charging, capture, &waiting))
        return;
    if (pv_resolver_follows_waits(resolver))
        pv_gil_holders_add(&resolver->holders, &waiting);
    else
        pv_backlog_add(&resolver->backlog, sample, notes->unresolved);
}

static void add_sample(struct pv_resolver *resolver, const struct pv_capture *capture,
                       const struct pv_thread_notes *notes)
{
    struct pv_profile *profile = resolver->profile;
    profile->run.losses[PV_LOSS_UNWIND_FAILED] += notes->has_gap;
    profile->run.losses[PV_LOSS_NOT_UNWOUND] += notes->lacks_native;
    profile->run.losses[PV_LOSS_APPROXIMATE] += capture->is_approximate;
    struct pv_sample sample = {
        .time = capture->time - resolver->first_tick,
        .thread = pv_identities_thread(profile, capture),
        .stack = notes->stack,
        .state = (capture->is_active ? PV_SAMPLE_ACTIVE : 0) |
                 (notes->holds_gil ? PV_SAMPLE_HOLDS_GIL : 0) |
                 (notes->classification.is_rough ? PV_SAMPLE_ROUGH : 0),
        .category = notes->classification.category,
        .weight = 1,
    };
    resolver->latest_sample = PV_MAX(resolver->latest_sample, sample.time);
    if (resolver->options.follows_memory && !capture->copy_pid && !capture->is_exiting)
        pv_growth_claim(&resolver->growth, capture, &sample);
    if (resolver->options.notes_blocked_calls && !resolver->options.hides_waits)
        pv_identities_note_call(profile, capture, sample.thread);
    /* They are matched to frames by counting, which a frame without a name would upset. */
    if (capture->locals && (notes->loss == PV_LOSS_NONE || notes->loss == PV_LOSS_TRUNCATED))
        profile->threads.items[sample.thread].locals = pv_locals_enter(profile, capture->locals);
    pass_on(resolver, capture, notes, &sample);
}

static void take_context(struct pv_resolver *resolver, const struct pv_capture *capture)
{
    struct pv_thread_notes notes = {.loss = capture->loss};
    if (capture->stack->frames.count)
        pv_resolver_compose(resolver, capture, &notes);
    pv_charging_see(&resolver->charging, capture,
                    (struct pv_pending_stack){notes.stack, notes.unresolved});
    pv_unresolved_drop(notes.unresolved);
}

static void deliver(void *context, const struct pv_capture *capture)
{
    struct pv_resolver *resolver = context;
    struct pv_thread_notes *notes = pv_identities_notes(capture);
    if (capture->is_context) {
        take_context(resolver, capture);
        return;
    }
    if (capture->stack) {
        notes->loss = capture->loss;
        notes->lacks_native = capture->lacks_native;
        notes->classification = pv_category_classify(capture, &notes->classification);
        notes->holds_gil = capture->stack->is_attached;
        notes->is_native = pv_capture_is_outside(capture);
    }
    pv_task_resolver_note(&resolver->tasks, capture);
    if (!is_wanted(resolver, capture, notes))
        return;
    bool has_sample = notes->loss == PV_LOSS_NONE || pv_loss_causes[notes->loss].frame;
    if (has_sample && capture->stack)
        pv_resolver_compose(resolver, capture, notes);
    if (capture->stack && may_be_charged(resolver, capture))
        pv_charging_see(&resolver->charging, capture,
                        (struct pv_pending_stack){notes->stack, notes->unresolved});
    /* Only now, as the thread's next capture may rely on this stack. */
    if (resolver->options.skips_idle_holders && !capture->is_active)
        return;
    if (notes->loss != PV_LOSS_NONE)
        resolver->profile->run.losses[notes->loss]++;
    if (has_sample && (notes->loss == PV_LOSS_NONE || !resolver->options.drops_lost_stacks))
        add_sample(resolver, capture, notes);
}

static void lose(void *context, enum pv_loss loss, uint64_t count)
{
    struct pv_resolver *resolver = context;
    resolver->profile->run.losses[loss] += count;
}

static void take_snapshot(void *context, const struct pv_thread_snapshot *threads)
{
    struct pv_resolver *resolver = context;
    pv_charging_take_snapshot(&resolver->charging, threads);
}

struct pv_capture_sink pv_resolver_sink(struct pv_resolver *resolver)
{
    return (struct pv_capture_sink){deliver, lose, resolver,
                                    resolver->options.charges_workers ? take_snapshot : NULL};
}

void pv_resolver_begin_tick(struct pv_resolver *resolver, int64_t time)
{
    pv_growth_begin_tick(&resolver->growth, time - resolver->first_tick);
}

void pv_resolver_end_target(struct pv_resolver *resolver, struct pv_target *target, int64_t time)
{
    if (resolver->options.follows_memory)
        pv_growth_read(&resolver->growth, target);
    pv_task_resolver_tick(&resolver->tasks, target, time, time - resolver->first_tick);
}

static void mark_gil_holders(struct pv_resolver *resolver, int64_t time)
{
    pv_charging_show_holders(&resolver->charging, &resolver->holders, time);
    pv_gil_holders_end_tick(&resolver->holders, time, &resolver->backlog);
}

void pv_resolver_end_tick(struct pv_resolver *resolver, int64_t time)
{
    mark_gil_holders(resolver, time - resolver->first_tick);
    pv_charging_settle(&resolver->charging, time - resolver->first_tick);
}

void pv_resolver_finish(struct pv_resolver *resolver)
{
    mark_gil_holders(resolver, INT64_MAX);
    pv_charging_flush(&resolver->charging, NAMING_PATIENCE);
    pv_backlog_flush(&resolver->backlog, NAMING_PATIENCE);
}

bool pv_resolver_settle(struct pv_resolver *resolver, int64_t patience)
{
    return pv_backlog_settle(&resolver->backlog, patience);
}

void pv_resolver_restart(struct pv_resolver *resolver, struct pv_profile *profile)
{
    pv_gil_holders_end_tick(&resolver->holders, INT64_MAX, &resolver->backlog);
    pv_backlog_flush(&resolver->backlog, 0);
    struct pv_resolver_options options = resolver->options;
    struct pv_symbolizer *names = PV_TAKE(resolver->backlog.merger.sites.names);
    struct pv_map advised = resolver->generated.advised;
    resolver->generated.advised = (struct pv_map){0};
    pv_resolver_release(resolver);
    pv_resolver_init(resolver, profile, &options);
    resolver->generated.advised = advised;
    resolver->backlog.merger.sites.names = names;
    if (names)
        pv_symbolizer_drop_idle(names);
}
