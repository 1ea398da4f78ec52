#include "sampler/sampler.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/watched/watched.h"
#include "sampler/hangs.h"

/* For one read of a process. A page that comes from swap takes far less. */
#define READ_TIMEOUT (500 * PV_MILLISECOND)
/* A dump has no later chance. */
#define DUMP_READ_TIMEOUT (2 * PV_SECOND)

enum {
    VALUE_SIZE = 128, /* for each --locals, as in py-spy */
    LOCALS_LIMIT = 32,
};

static const enum pv_interest interest_by_mode[PV_MODE_COUNT] = {
    [PV_MODE_CPU] = PV_INTEREST_ACTIVE,
    [PV_MODE_WALL] = PV_INTEREST_ALL,
    [PV_MODE_GIL] = PV_INTEREST_ATTACHED,
};

static size_t value_size(const struct pv_sampler_options *options)
{
    return (size_t)PV_MIN(options->locals, (unsigned)LOCALS_LIMIT) * VALUE_SIZE;
}

static enum pv_pausing pausing(const struct pv_sampler_options *options)
{
    if (options->nonblocking)
        return PV_PAUSING_NEVER;
    return options->blocking ? PV_PAUSING_ALWAYS : PV_PAUSING_AS_NEEDED;
}

/* A JVM has no GIL, and no threads but native ones. */
static enum pv_native_use native_use(const struct pv_sampler_options *options)
{
    if (options->native)
        return PV_NATIVE_ALWAYS;
    bool shows_compilers = options->mode != PV_MODE_GIL && !options->resolver.hides_native_threads;
    return shows_compilers ? PV_NATIVE_FOR_COMPILERS : PV_NATIVE_NEVER;
}

static enum pv_reach reach(const struct pv_sampler_options *options)
{
    if (options->subprocesses)
        return PV_REACH_DESCENDANTS;
    return options->is_launched ? PV_REACH_INTERPRETERS : PV_REACH_NONE;
}

static void end_target(void *context, struct pv_target *target)
{
    struct pv_sampler *sampler = context;
    PV_EACH_SOURCE_DO(sampler, forget, target);
    pv_state_drop_process(&sampler->resolver.states, target->id);
}

static void end_thread(void *context, const struct pv_tracked_thread *tracked)
{
    pv_resolver_drop_thread(&((struct pv_sampler *)context)->resolver, tracked);
}

static void init_scope(struct pv_sampler *sampler)
{
    const struct pv_sampler_options *options = &sampler->options;
    sampler->table.context = (struct pv_target_context){
        .listener = {end_target, end_thread, sampler},
        .skipped = options->skipped,
        .watches_collector = options->resolver.marks_collections,
        .labels = options->labels,
        .is_host_wide = options->host.selection != NULL,
    };
    sampler->table.context.labels.awaiters = options->resolver.tasks == PV_TASKS_SAMPLED;
    if (options->host.selection) {
        pv_host_scope_init(&sampler->host, &options->host, &sampler->table);
        sampler->scope = &sampler->host.scope;
        return;
    }
    struct pv_tree_options tree = {native_use(options), reach(options), options->other_children,
                                   options->outlasts_root};
    pv_tree_scope_init(&sampler->tree, &tree, &sampler->table, &sampler->resolver);
    sampler->scope = &sampler->tree.scope;
}

void pv_sampler_init(struct pv_sampler *sampler, const struct pv_sampler_options *options,
                     struct pv_profile *profile)
{
    sampler->options = *options;
    sampler->descriptor_limit = pv_descriptors_raise_limit();
    if (!options->is_of_core)
        pv_watched_start(options->is_dump ? DUMP_READ_TIMEOUT : READ_TIMEOUT);
    profile->run.mode = options->mode;
    profile->run.rate = options->rate;

    struct pv_resolver_options resolving = options->resolver;
    resolving.charges_workers =
        !options->no_attribution && !resolving.hides_native_threads && options->mode != PV_MODE_GIL;
    pv_resolver_init(&sampler->resolver, profile, &resolving);
    init_scope(sampler);
}

static void name_engine(const struct pv_sampler *sampler)
{
    struct pv_profile *profile = sampler->resolver.profile;
    profile->run.engine = pv_profile_add_string(profile, sampler->engine.main->kind->name);
}

struct pv_error *pv_sampler_open_engine(struct pv_sampler *sampler)
{
    const struct pv_sampler_options *options = &sampler->options;
    const struct pv_profile *profile = sampler->resolver.profile;
    struct pv_engine_options engine = {
        .name = options->engine,
        .sources =
            {
                .sink = pv_resolver_sink(&sampler->resolver),
                .targets = &sampler->table.by_pid,
                .subprocesses = options->subprocesses,
                .follows_launchers = options->is_launched,
                .interest = interest_by_mode[options->mode],
                .rate = options->rate,
                .is_dump = options->is_dump,
                .is_live = options->is_live,
                .follows_memory = options->follows_memory,
                .pausing = pausing(options),
                .native = options->native,
                .kernel = options->kernel,
                .finds_owners = options->mode == PV_MODE_WALL && !options->resolver.hides_waits,
                .value_size = value_size(options),
            },
        .reads_tasks = options->resolver.tasks != PV_TASKS_IGNORED,
        .launch = options->launch,
        .command = pv_profile_string(profile, profile->run.command),
    };
    engine.sources.sink.needs.labels = pv_labels_are_wanted(&options->labels);
    if (options->host.selection)
        engine.sources.discovery = pv_host_scope_discovery(&sampler->host);
    PV_TRY(pv_engine_open(&sampler->engine, &engine));
    bool has_kernel_frames = false;
    PV_EACH (source, &sampler->engine.sources)
        has_kernel_frames |= (*source)->has_kernel_frames;
    if (has_kernel_frames)
        pv_kernel_symbols_read_or_note(&sampler->resolver.kernel_symbols);
    name_engine(sampler);
    return NULL;
}

struct pv_error *pv_sampler_open(struct pv_sampler *sampler, pid_t pid)
{
    bool is_first = !sampler->tree.root;
    PV_TRY(pv_tree_scope_add(&sampler->tree, pid));
    if (!sampler->engine.main) {
        PV_TRY(pv_sampler_open_engine(sampler));
        PV_TRY(pv_descriptors_check_room(PV_NEED_ESSENTIAL));
    }
    PV_EACH (source, &sampler->engine.sources)
        if (is_first && (*source)->kind->attach)
            PV_TRY((*source)->kind->attach(*source, sampler->tree.root));
    return NULL;
}

struct pv_error *pv_sampler_open_core(struct pv_sampler *sampler, const struct pv_core *core)
{
    pv_tree_scope_add_core(&sampler->tree, core);
    return pv_sampler_open_engine(sampler);
}

struct visit {
    struct pv_sampler *sampler;
    const struct pv_step *step;
};

static void visit_target(void *context, struct pv_target *target)
{
    const struct visit *visit = context;
    struct pv_sampler *sampler = visit->sampler;
    PV_EACH_SOURCE_DO(sampler, visit, target, visit->step);
    /* A brief child may be gone, and its command with it, by the time that its samples come. */
    if (sampler->tree.root && target != sampler->tree.root && pv_target_loads_interpreter(target))
        pv_identities_process(&sampler->resolver.identities, target);
}

void pv_sampler_step(struct pv_sampler *sampler, struct pv_step step)
{
    struct pv_scope *scope = sampler->scope;
    if (scope->kind->begin)
        scope->kind->begin(scope);
    PV_EACH_SOURCE_DO(sampler, begin, &step);
    scope->kind->visit(scope, visit_target, &(struct visit){sampler, &step});
    PV_EACH_SOURCE_DO(sampler, end, &step);

    if (step.is_tick)
        pv_resolver_end_tick(&sampler->resolver, step.time);
    if (sampler->options.sources)
        pv_source_files_advance(&sampler->source_files, &sampler->table, sampler->resolver.profile);
    pv_hangs_report(&sampler->last_hung, &sampler->resolver.profile->run);
}

int64_t pv_sampler_start(struct pv_sampler *sampler)
{
    /* A source with timers has to know its targets before the first fires. */
    bool has_timers = false;
    PV_EACH (source, &sampler->engine.sources)
        has_timers |= (*source)->kind->start != NULL;
    int64_t now = pv_clock_now();
    if (has_timers)
        pv_sampler_step(sampler, (struct pv_step){false, now, now});
    if (sampler->engine.main->is_self_timed && sampler->tree.root)
        pv_tree_scope_watch_root(&sampler->tree);

    sampler->resolver.first_tick = pv_clock_now();
    sampler->resolver.profile->run.started = pv_clock_read(CLOCK_REALTIME);
    PV_EACH_SOURCE_DO(sampler, start, sampler->resolver.first_tick);
    return sampler->resolver.first_tick;
}

void pv_sampler_cut(struct pv_sampler *sampler, struct pv_profile *profile, int64_t now)
{
    profile->run.mode = sampler->options.mode;
    profile->run.rate = sampler->options.rate;
    pv_resolver_restart(&sampler->resolver, profile);
    sampler->resolver.first_tick = now;
    name_engine(sampler);

    PV_EACH (target, &sampler->table.list) {
        (*target)->tasks_due = 0;
        PV_EACH (thread, &(*target)->threads.list)
            if ((*thread)->attachment)
                ((struct pv_tracked_thread *)(*thread)->attachment)->is_captured = false;
    }
    if (sampler->table.context.modules)
        pv_modules_drop_idle(sampler->table.context.modules);
}

/* What a user who named processes has to know about their frames. */
static void advise(struct pv_sampler *sampler)
{
    PV_EACH (target, &sampler->table.list)
        pv_target_advise(*target);
    const struct pv_error *reason = sampler->tree.root->no_runtime;
    if (sampler->options.native && reason && reason->status == PV_UNSUPPORTED)
        pv_log_note("showing native frames only: %s", reason->message);
}

void pv_sampler_finish(struct pv_sampler *sampler, int64_t end)
{
    PV_EACH_SOURCE_DO(sampler, finish, end);
    pv_resolver_finish(&sampler->resolver);
    if (sampler->options.sources)
        pv_source_files_finish(&sampler->source_files, &sampler->table, sampler->resolver.profile);
    if (sampler->tree.root)
        advise(sampler);
}

void pv_sampler_take_one_tick(struct pv_sampler *sampler)
{
    int64_t now = pv_sampler_start(sampler);
    pv_sampler_step(sampler, (struct pv_step){true, now, now});
    pv_sampler_finish(sampler, pv_clock_now());
    sampler->resolver.profile->run.ticks = 1;
}

void pv_sampler_release(struct pv_sampler *sampler)
{
    pv_engine_release(&sampler->engine);
    pv_source_files_release(&sampler->source_files);
    if (sampler->scope)
        sampler->scope->kind->release(sampler->scope);
    pv_process_table_release(&sampler->table);
    pv_resolver_release(&sampler->resolver);
}
