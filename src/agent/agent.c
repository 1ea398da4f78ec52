#include "agent/agent.h"

#include <string.h>
#include <sys/utsname.h>

#include "agent/archive.h"
#include "agent/delivery.h"
#include "agent/listener.h"
#include "agent/spool.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "sampler/descriptors.h"
#include "sampler/loop.h"
#include "sampler/signals.h"

struct agent {
    const struct pv_agent_options *options;
    struct pv_agent_counters counters;
    struct pv_selection selection;
    struct pv_signals signals;
    struct pv_archive *archive;
    struct pv_spool spool;
    struct pv_listener *listener;
    struct pv_delivery delivery;
    struct pv_tagger tagger;
    struct pv_sampler sampler;
    struct pv_profile *profile; /* of the interval that is under way, */
    struct pv_run counted;      /* and what the counters have of it */
};

static void agent_release(struct agent *agent)
{
    pv_sampler_release(&agent->sampler);
    if (agent->profile)
        pv_profile_release(agent->profile);
    free(agent->profile);
    pv_containers_release(&agent->tagger.containers);
    pv_delivery_release(&agent->delivery);
    pv_listener_free_at(&agent->listener);
    pv_spool_release(&agent->spool);
    pv_archive_free_at(&agent->archive);
    pv_selection_release(&agent->selection);
    pv_signals_release(&agent->signals);
}

static struct pv_error *select_processes(struct agent *agent)
{
    const struct pv_agent_options *options = agent->options;
    for (size_t i = 0; i < options->pid_count; i++)
        PV_TRY(pv_selection_add_process(&agent->selection, options->pids[i]));
    return options->cgroup ? pv_selection_set_cgroup(&agent->selection, options->cgroup) : NULL;
}

/* Whatever is to be given each interval's profile is listed here. */
static struct pv_error *open_consumers(struct agent *agent)
{
    if (agent->options->archive.directory) {
        PV_TRY(pv_archive_open(&agent->options->archive, &agent->archive));
        PV_PUSH(&agent->delivery.consumers,
                (struct pv_consumer){.take = pv_archive_take, .context = agent->archive});
    }
    if (pv_upload_is_wanted(&agent->options->upload)) {
        PV_TRY(pv_spool_open(&agent->spool, &agent->options->upload));
        PV_PUSH(&agent->delivery.consumers,
                (struct pv_consumer){.take = pv_spool_take, .context = &agent->spool});
    }
    return NULL;
}

static struct pv_error *start_listener(struct agent *agent)
{
    if (!agent->listener)
        return NULL;
    agent->counters.collected_at = pv_clock_now();
    struct pv_metrics metrics = {&agent->counters, &agent->spool,
                                 agent->sampler.engine.main->kind->name};
    return pv_listener_start(agent->listener, &metrics);
}

static void count(struct agent *agent, const struct pv_run *run)
{
    struct pv_agent_counters *counters = &agent->counters;
    counters->samples += run->samples - agent->counted.samples;
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        counters->losses[loss] += run->losses[loss] - agent->counted.losses[loss];
    agent->counted = *run;
}

static int64_t attend(void *context, int64_t now)
{
    struct agent *agent = context;
    count(agent, &agent->profile->run);
    agent->counters.processes = agent->sampler.table.list.count;
    agent->counters.collected_at = now;
    return INT64_MAX;
}

static struct pv_profile *open_interval(void *context)
{
    struct agent *agent = context;
    struct pv_profile *profile = agent->profile = PV_NEW(struct pv_profile);
    pv_profile_init(profile, PV_DETAIL_STACKS);

    struct utsname host = {0};
    uname(&host);
    profile->run.host = pv_profile_add_string(profile, agent->options->host_name ?: host.nodename);
    profile->run.service = pv_profile_add_string(profile, agent->options->service ?: "");
    profile->run.command = profile->run.host;
    return profile;
}

static void close_interval(void *context, struct pv_profile *done)
{
    struct agent *agent = context;
    count(agent, &done->run);
    agent->counted = (struct pv_run){0};
    agent->counters.intervals++;
    pv_delivery_add(&agent->delivery, done);
}

static struct pv_error *open_sampler(struct agent *agent)
{
    const struct pv_agent_options *options = agent->options;
    struct pv_sampler_options sampling = {
        .engine = options->engine,
        .mode = PV_MODE_CPU,
        .rate = options->rate,
        .nonblocking = true,
        .native = true,
        .kernel = true,
        .skipped = options->skipped,
        .no_attribution = options->no_attribution,
        .labels = options->labels,
        .resolver.tagger = &agent->tagger,
        .host = {&agent->selection, options->only_runtimes},
    };
    agent->tagger.exports_commands = options->exports_commands;
    PV_TRY(pv_containers_open(&agent->tagger.containers, options->host_root));
    pv_sampler_init(&agent->sampler, &sampling, open_interval(agent));
    PV_TRY(pv_sampler_open_engine(&agent->sampler));
    if (pv_runtimes_want_interpreter(options->skipped) &&
        strcmp(agent->sampler.engine.main->kind->name, "remote") == 0)
        pv_log_note(
            "Python is read by the remote engine, as is Ruby: just after it has used a CPU, and "
            "without native or kernel frames");
    return NULL;
}

/* A script may wait for this line before it starts its work. */
static void announce(void *context)
{
    const struct agent *agent = context;
    pv_log_note("sampling at %u Hz with the %s engine, in intervals of %g s", agent->options->rate,
                agent->sampler.engine.main->kind->name,
                (double)agent->options->interval / PV_SECOND);
}

static void sample_until_end(struct agent *agent)
{
    const struct pv_agent_options *options = agent->options;
    struct pv_intervals intervals = {options->interval, open_interval, close_interval,
                                     .context = agent};
    pv_loop_run(&(struct pv_loop){
        .sampler = &agent->sampler,
        .signals = &agent->signals,
        .duration = options->is_continuous ? 0 : options->interval,
        .intervals = options->is_continuous ? &intervals : NULL,
        .listener = {attend, .context = agent, .started = announce},
    });
    /* It must be done with the profile before another thread gets that. */
    pv_sampler_release(&agent->sampler);
    agent->sampler = (struct pv_sampler){0};
    close_interval(agent, PV_TAKE(agent->profile));
}

struct pv_error *pv_agent_run(const struct pv_agent_options *options)
{
    PV_AUTO(agent) agent = {.options = options};
    agent.delivery.counters = &agent.counters;
    pv_descriptors_raise_limit();
    PV_TRY(select_processes(&agent));
    if (options->listen)
        PV_TRY(pv_listener_open(options->listen, options->upload.user, &agent.listener));
    PV_TRY(open_consumers(&agent));
    pv_signals_hold(&agent.signals);
    PV_TRY(pv_delivery_start(&agent.delivery));
    PV_TRY(open_sampler(&agent));
    PV_TRY(start_listener(&agent));
    sample_until_end(&agent);

    if (!pv_delivery_finish(&agent.delivery))
        return pv_error_remedy(pv_error_new(PV_FAILED, "the last interval was not written whole"),
                               "the cause is logged above");
    return NULL;
}
