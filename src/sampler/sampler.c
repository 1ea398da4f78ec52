#include "sampler/sampler.h"

#include "base/clock.h"
#include "base/log.h"
#include "resolve/identities.h"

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
        return PV_NATIVE_FOR_ALL;
    bool shows_hosts = options->mode != PV_MODE_GIL && !options->resolver.hides_native_threads;
    return shows_hosts ? PV_NATIVE_FOR_HOSTS : PV_NATIVE_FOR_NONE;
}

static enum pv_reach reach(const struct pv_sampler_options *options)
{
    if (options->subprocesses)
        return PV_REACH_DESCENDANTS;
    return options->is_launched ? PV_REACH_PYTHONS : PV_REACH_NONE;
}

void pv_sampler_init(struct pv_sampler *sampler, const struct pv_sampler_options *options,
                     struct pv_profile *profile)
{
    sampler->options = *options;
    struct pv_resolver_options resolving = options->resolver;
    resolving.charges_workers =
        !options->no_attribution && !resolving.hides_native_threads && options->mode != PV_MODE_GIL;
    pv_resolver_init(&sampler->resolver, profile, &resolving);
    sampler->resolver.tasks.read.locals.value_size = value_size(options);
    sampler->descriptor_limit = pv_descriptors_raise_limit();
    sampler->tree = (struct pv_tree_scope){
        .resolver = &sampler->resolver,
        .native = native_use(options),
        .reach = reach(options),
        .strangers = options->strangers,
        .outlasts_root = options->outlasts_root,
    };
    pv_tree_scope_init(&sampler->tree);
}

struct pv_error *pv_sampler_start_engine(struct pv_sampler *sampler)
{
    const struct pv_sampler_options *options = &sampler->options;
    struct pv_engine_options engine_options = {
        .name = options->engine,
        .interest = interest_by_mode[options->mode],
        .rate = options->rate,
        .is_dump = options->is_dump,
        .pausing = pausing(options),
        .native = options->native,
        .kernel = options->kernel,
        .subprocesses = options->subprocesses,
        .follows_launchers = options->is_launched,
        .value_size = value_size(options),
        .is_prompt = options->resolver.follows_memory,
        .sink = pv_resolver_sink(&sampler->resolver),
    };
    PV_TRY(pv_engine_start(&engine_options, &sampler->engine));
    struct pv_profile *profile = sampler->resolver.profile;
    profile->run.mode = options->mode;
    profile->run.engine = pv_profile_add_string(profile, sampler->engine->kind->name);
    return NULL;
}

struct pv_error *pv_sampler_open(struct pv_sampler *sampler, pid_t pid)
{
    PV_TRY(pv_tree_scope_add(&sampler->tree, pid));
    if (sampler->engine)
        return NULL;
    PV_TRY(pv_sampler_start_engine(sampler));
    return pv_descriptors_check_room(PV_NEED_ESSENTIAL);
}

struct pv_error *pv_sampler_open_core(struct pv_sampler *sampler, const struct pv_core *core)
{
    pv_tree_scope_add_core(&sampler->tree, core);
    return pv_sampler_start_engine(sampler);
}

static void search_target(void *context, struct pv_target *target)
{
    struct pv_sampler *sampler = context;
    sampler->has_target |= pv_target_prepare(target, pv_clock_now());
}

bool pv_sampler_search(struct pv_sampler *sampler)
{
    pv_tree_scope_visit(&sampler->tree, search_target, sampler);
    return sampler->has_target;
}

struct tick {
    struct pv_sampler *sampler;
    int64_t time;
};

/* A brief child may be gone, and its command with it, by the time that its samples arrive. */
static void describe_child(struct pv_sampler *sampler, struct pv_target *target)
{
    if (target != sampler->tree.root && pv_target_has_python(target))
        pv_identities_process(sampler->resolver.profile, target);
}

static void tick_target(void *context, struct pv_target *target)
{
    const struct tick *tick = context;
    tick->sampler->engine->kind->tick(tick->sampler->engine, target, tick->time);
    describe_child(tick->sampler, target);
    pv_resolver_end_target(&tick->sampler->resolver, target, tick->time);
}

static void advance_sources(struct pv_sampler *sampler)
{
    if (sampler->options.sources)
        pv_source_files_advance(&sampler->sources, &sampler->tree, sampler->resolver.profile);
}

void pv_sampler_tick(struct pv_sampler *sampler, int64_t time, int64_t due)
{
    struct tick tick = {sampler, time};
    struct pv_engine *engine = sampler->engine;
    pv_resolver_begin_tick(&sampler->resolver, time);
    if (engine->kind->begin_tick)
        engine->kind->begin_tick(engine, due);
    pv_tree_scope_visit(&sampler->tree, tick_target, &tick);
    pv_resolver_end_tick(&sampler->resolver, time);
    advance_sources(sampler);
}

static void tend_target(void *context, struct pv_target *target)
{
    const struct tick *tick = context;
    tick->sampler->engine->kind->tend(tick->sampler->engine, target, tick->time);
    describe_child(tick->sampler, target);
}

void pv_sampler_tend(struct pv_sampler *sampler, int64_t now)
{
    pv_tree_scope_visit(&sampler->tree, tend_target, &(struct tick){sampler, now});
    advance_sources(sampler);
}

void pv_sampler_finish(struct pv_sampler *sampler, int64_t end)
{
    sampler->engine->kind->finish(sampler->engine, end);
    pv_resolver_finish(&sampler->resolver);
    if (sampler->tree.root->has_ended)
        pv_generated_advise(&sampler->resolver.generated, sampler->tree.root);
    PV_EACH (member, &sampler->tree.members)
        pv_generated_advise(&sampler->resolver.generated, *member);
    if (sampler->options.sources)
        pv_source_files_finish(&sampler->sources, &sampler->tree, sampler->resolver.profile);
    const struct pv_error *reason = sampler->tree.root->no_runtime;
    if (sampler->options.native && reason && reason->status == PV_UNSUPPORTED)
        pv_log_note("showing native frames only: %s", reason->message);
}

bool pv_sampler_has_ended(const struct pv_sampler *sampler)
{
    return sampler->tree.has_ended;
}

bool pv_sampler_is_hopeless(const struct pv_sampler *sampler)
{
    const struct pv_error *reason = sampler->tree.root->no_runtime;
    return reason && reason->status == PV_UNSUPPORTED && !sampler->options.subprocesses;
}

static bool is_unread(const struct pv_target *target)
{
    const struct pv_error *reason = target->no_runtime;
    return reason && reason->status != PV_ABSENT && reason->status != PV_GONE;
}

struct pv_error *pv_sampler_no_runtime(struct pv_sampler *sampler)
{
    struct pv_tree_scope *tree = &sampler->tree;
    struct pv_target *root = tree->root;
    if (is_unread(root))
        return PV_TAKE(root->no_runtime);
    PV_EACH (member, &tree->members)
        if (is_unread(*member))
            return PV_TAKE((*member)->no_runtime);
    if (tree->unread_runtime)
        return PV_TAKE(tree->unread_runtime);
    if (tree->refusals.has_told_shortage)
        return pv_descriptors_shortage();
    if (sampler->options.subprocesses)
        return pv_error_remedy(
            pv_error_new(PV_ABSENT, "no Python program was seen in process %d or its descendants",
                         root->process->pid),
            "check the pid or the command");
    if (sampler->options.is_launched && pv_target_is_launcher(root))
        return pv_error_remedy(PV_TAKE(root->no_runtime),
                               "none was seen in its descendants either; check the command, or for "
                               "a daemon add --subprocesses and --duration");
    if (root->no_runtime && root->no_runtime->status != PV_GONE)
        return PV_TAKE(root->no_runtime);
    return pv_error_remedy(pv_error_new(PV_GONE,
                                        "process %d ended before any Python was seen in it",
                                        root->process->pid),
                           "check the pid or the command");
}

void pv_sampler_release(struct pv_sampler *sampler)
{
    if (sampler->engine)
        sampler->engine->kind->stop(sampler->engine);
    sampler->engine = NULL;
    pv_source_files_release(&sampler->sources);
    pv_tree_scope_release(&sampler->tree);
    pv_resolver_release(&sampler->resolver);
}
