#include "recorder/sampler.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    VALUE_SIZE = 128, /* for each --locals, as in py-spy */
    LOCALS_LIMIT = 32,
};

static const enum pv_interest interest_by_mode[PV_MODE_COUNT] = {
    [PV_MODE_CPU] = PV_INTEREST_ACTIVE,
    [PV_MODE_WALL] = PV_INTEREST_ALL,
    [PV_MODE_GIL] = PV_INTEREST_ATTACHED,
};

void pv_sampler_raise_descriptor_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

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

void pv_sampler_init(struct pv_sampler *sampler, const struct pv_sampler_options *options,
                     struct pv_profile *profile)
{
    sampler->options = *options;
    struct pv_resolver_options resolving = options->resolver;
    resolving.charges_workers =
        !options->no_attribution && !resolving.hides_native_threads && options->mode != PV_MODE_GIL;
    pv_resolver_init(&sampler->resolver, profile, &resolving);
    sampler->resolver.tasks.read.locals.value_size = value_size(options);
}

struct pv_error *pv_sampler_start_engine(struct pv_sampler *sampler)
{
    const struct pv_sampler_options *options = &sampler->options;
    struct pv_engine_options engine_options = {
        .name = options->engine,
        .interest = interest_by_mode[options->mode],
        .rate = options->rate,
        .pausing = pausing(options),
        .native = options->native,
        .kernel = options->kernel,
        .subprocesses = options->subprocesses,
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

/* A JVM has no GIL, and no threads but native ones. */
static enum pv_native_use native_use(const struct pv_sampler_options *options)
{
    if (options->native)
        return PV_NATIVE_FOR_ALL;
    bool shows_hosts = options->mode != PV_MODE_GIL && !options->resolver.hides_native_threads;
    return shows_hosts ? PV_NATIVE_FOR_HOSTS : PV_NATIVE_FOR_NONE;
}

static void prepare_family(struct pv_sampler *sampler)
{
    if (sampler->family.resolver)
        return;
    pv_sampler_raise_descriptor_limit();
    pv_family_init(&sampler->family, &sampler->resolver, native_use(&sampler->options));
}

struct pv_error *pv_sampler_open(struct pv_sampler *sampler, pid_t pid)
{
    prepare_family(sampler);
    PV_TRY(pv_family_add(&sampler->family, pid));
    return sampler->engine ? NULL : pv_sampler_start_engine(sampler);
}

struct pv_error *pv_sampler_open_core(struct pv_sampler *sampler, const struct pv_core *core)
{
    prepare_family(sampler);
    pv_family_add_core(&sampler->family, core);
    return pv_sampler_start_engine(sampler);
}

static void search_subject(void *context, struct pv_subject *subject)
{
    struct pv_sampler *sampler = context;
    sampler->has_subject |= pv_subject_prepare(subject, pv_clock_now());
}

bool pv_sampler_search(struct pv_sampler *sampler)
{
    pv_family_visit(&sampler->family, sampler->options.subprocesses, search_subject, sampler);
    return sampler->has_subject;
}

struct tick {
    struct pv_sampler *sampler;
    int64_t time;
};

static void tick_subject(void *context, struct pv_subject *subject)
{
    const struct tick *tick = context;
    tick->sampler->engine->kind->tick(tick->sampler->engine, subject, tick->time);
    pv_resolver_end_subject(&tick->sampler->resolver, subject, tick->time);
}

void pv_sampler_tick(struct pv_sampler *sampler, int64_t time, int64_t due)
{
    struct tick tick = {sampler, time};
    struct pv_engine *engine = sampler->engine;
    pv_resolver_begin_tick(&sampler->resolver, time);
    if (engine->kind->begin_tick)
        engine->kind->begin_tick(engine, sampler->family.members.items,
                                 sampler->family.members.count, time, due);
    pv_family_visit(&sampler->family, sampler->options.subprocesses, tick_subject, &tick);
    pv_resolver_end_tick(&sampler->resolver, time);
    if (sampler->options.sources)
        pv_sources_advance(&sampler->sources, &sampler->family, sampler->resolver.profile);
}

void pv_sampler_finish(struct pv_sampler *sampler, int64_t end)
{
    sampler->engine->kind->finish(sampler->engine, end);
    pv_resolver_finish(&sampler->resolver);
    PV_EACH (member, &sampler->family.members)
        pv_generated_advise(&sampler->resolver.generated, *member);
    if (sampler->options.sources)
        pv_sources_finish(&sampler->sources, &sampler->family, sampler->resolver.profile);
    const struct pv_error *reason = pv_family_root(&sampler->family)->no_runtime;
    if (sampler->options.native && reason && reason->status == PV_UNSUPPORTED)
        pv_log_note("showing native frames only: %s", reason->message);
}

bool pv_sampler_has_ended(const struct pv_sampler *sampler)
{
    return pv_family_root(&sampler->family)->has_ended;
}

bool pv_sampler_is_hopeless(const struct pv_sampler *sampler)
{
    const struct pv_error *reason = pv_family_root(&sampler->family)->no_runtime;
    return reason && reason->status == PV_UNSUPPORTED && !sampler->options.subprocesses;
}

struct pv_error *pv_sampler_no_runtime(struct pv_sampler *sampler)
{
    struct pv_subject *root = pv_family_root(&sampler->family);
    PV_EACH (member, &sampler->family.members)
        if ((*member)->no_runtime && (*member)->no_runtime->status != PV_ABSENT)
            return PV_TAKE((*member)->no_runtime);
    if (sampler->options.subprocesses)
        return pv_error_remedy(
            pv_error_new(PV_ABSENT, "no Python program was seen in process %d or its descendants",
                         root->process->pid),
            "check the pid or the command");
    if (root->no_runtime)
        return PV_TAKE(root->no_runtime);
    return pv_error_new(PV_GONE, "process %d ended before any Python was seen in it",
                        root->process->pid);
}

void pv_sampler_release(struct pv_sampler *sampler)
{
    if (sampler->engine)
        sampler->engine->kind->stop(sampler->engine);
    sampler->engine = NULL;
    pv_sources_release(&sampler->sources);
    pv_family_release(&sampler->family);
    pv_resolver_release(&sampler->resolver);
}
