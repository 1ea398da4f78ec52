#include "sampler/engine.h"

#include <string.h>

#include "base/log.h"
#include "source/bpf/bpf.h"
#include "source/cpu_time/cpu_time.h"
#include "source/memory/memory.h"
#include "source/owners/owners.h"
#include "source/quota.h"
#include "source/remote/remote.h"
#include "source/signal/signal.h"
#include "source/tasks.h"

const char *const pv_engine_names[] = {"auto", "bpf", "remote"};
const size_t pv_engine_name_count = PV_COUNT(pv_engine_names);

static void add_sampling(struct pv_engine *engine, struct pv_source *source)
{
    engine->main = engine->main ?: source;
    PV_PUSH(&engine->sources, source);
}

/* `no_bpf` is why eBPF could not be used, or NULL if it was not asked for. */
static void add_for_host(struct pv_engine *engine, const struct pv_source_options *options,
                         const struct pv_error *no_bpf)
{
    if (no_bpf)
        pv_log_note("eBPF cannot be used: %s; %s", no_bpf->message, no_bpf->remedy);
    add_sampling(engine, pv_cpu_time_source_new(options));
}

static struct pv_error *add_for_tree(struct pv_engine *engine, struct pv_source_options options,
                                     const struct pv_error *no_bpf)
{
    PV_AUTO_PTR(pv_error) no_kernel = options.kernel ? pv_timer_event_check_kernel() : NULL;
    if (no_kernel && !no_bpf)
        return pv_error_context(PV_TAKE(no_kernel), "the remote engine cannot have kernel frames");
    if (no_bpf)
        pv_log_note("eBPF cannot be used: %s; %s. Using the remote engine%s.", no_bpf->message,
                    no_bpf->remedy, no_kernel ? ", which has no kernel frames" : "");
    options.kernel &= !no_kernel;
    options.sink.needs.owners = options.finds_owners;
    add_sampling(engine, pv_remote_source_new(&options));
    return NULL;
}

static struct pv_error *add_samplers(struct pv_engine *engine, const char *name,
                                     const struct pv_source_options *options)
{
    struct pv_source *bpf = NULL;
    PV_AUTO_PTR(pv_error)
    no_bpf = strcmp(name, "remote") == 0 ? NULL : pv_bpf_source_open(options, &bpf);
    if (bpf)
        add_sampling(engine, bpf);
    else if (strcmp(name, "bpf") == 0)
        return pv_error_context(PV_TAKE(no_bpf), "eBPF cannot be used");
    else if (options->discovery.admit)
        add_for_host(engine, options, no_bpf);
    else
        return add_for_tree(engine, *options, no_bpf);
    return NULL;
}

struct pv_error *pv_engine_open(struct pv_engine *engine, const struct pv_engine_options *options)
{
    const struct pv_source_options *sources = &options->sources;
    if (options->launch)
        add_sampling(engine, pv_signal_source_new(sources, options->launch, options->command));
    PV_TRY(add_samplers(engine, options->launch ? "remote" : options->name, sources));
    bool has_bpf = strcmp(engine->main->kind->name, "bpf") == 0;
    if (sources->finds_owners)
        PV_PUSH(&engine->sources, pv_owner_source_new(sources, has_bpf));
    if (sources->follows_memory)
        PV_PUSH(&engine->sources,
                pv_memory_source_new(
                    sources, has_bpf ? pv_bpf_source_receiver(engine->sources.items[0]) : NULL));
    if (options->reads_tasks)
        PV_PUSH(&engine->sources, pv_task_source_new(sources, engine->main->is_self_timed));
    if (!sources->is_dump && !sources->discovery.admit)
        PV_PUSH(&engine->sources, pv_quota_source_new(sources));
    return NULL;
}

void pv_engine_release(struct pv_engine *engine)
{
    PV_EACH (source, &engine->sources)
        (*source)->kind->free(*source);
    PV_ARRAY_RELEASE(&engine->sources);
    engine->main = NULL;
}
