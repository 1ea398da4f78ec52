#include "agent/agent.h"

#include "agent/archive.h"
#include "agent/delivery.h"
#include "agent/intervals.h"
#include "agent/listener.h"
#include "agent/spool.h"
#include "base/clock.h"
#include "base/log.h"
#include "sampler/descriptors.h"
#include "sampler/signals.h"

/* An interval's end is put off while names are being read, which a large library can delay. */
#define LONGEST_DELAY (2 * PV_SECOND)
#define RETRY_GAP (20 * PV_MILLISECOND)

struct agent {
    const struct pv_agent_options *options;
    struct pv_agent_counters counters;
    struct pv_selection selection;
    struct pv_signals signals;
    struct pv_archive *archive;
    struct pv_spool spool;
    struct pv_listener *listener;
    struct pv_delivery delivery;
    struct pv_intervals intervals;
};

static void agent_release(struct agent *agent)
{
    pv_intervals_release(&agent->intervals);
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
                                 agent->intervals.survey->kind->name};
    return pv_listener_start(agent->listener, &metrics);
}

/* False if a signal asks for the end. */
static bool await_samples(struct agent *agent, int64_t deadline)
{
    struct pv_survey *survey = agent->intervals.survey;
    enum pv_wake wake = pv_signals_wait_or_poll(&agent->signals, PV_MIN(deadline, survey->deadline),
                                                survey->wake_fd, -1);
    if (wake == PV_WAKE_SUSPEND)
        pv_signals_suspend();
    return wake != PV_WAKE_STOP;
}

static void sample_until_end(struct agent *agent)
{
    struct pv_intervals *intervals = &agent->intervals;
    const int64_t length = agent->options->interval;
    int64_t due = intervals->start + length, deadline = due;
    while (await_samples(agent, deadline) && !pv_selection_has_ended(&agent->selection)) {
        pv_intervals_collect(intervals);
        int64_t now = agent->counters.collected_at;
        if (now < due)
            continue;
        if (!agent->options->is_continuous)
            return;
        deadline = now + RETRY_GAP;
        if (pv_intervals_settle(intervals) || now - due >= LONGEST_DELAY) {
            pv_delivery_add(&agent->delivery, pv_intervals_cut(intervals));
            deadline = due += ((now - due) / length + 1) * length;
        }
    }
}

struct pv_error *pv_agent_run(const struct pv_agent_options *options)
{
    PV_AUTO(agent) agent = {.options = options};
    agent.delivery.counters = &agent.counters;
    pv_descriptors_raise_limit();
    PV_TRY(select_processes(&agent));
    if (options->listen)
        PV_TRY(pv_listener_open(options->listen, &agent.listener));
    PV_TRY(open_consumers(&agent));
    pv_signals_hold(&agent.signals);
    PV_TRY(pv_delivery_start(&agent.delivery));
    PV_TRY(pv_intervals_start(&agent.intervals, options, &agent.selection, &agent.counters));
    PV_TRY(start_listener(&agent));
    pv_log_note("sampling at %u Hz with the %s engine, in intervals of %g s", options->rate,
                agent.intervals.survey->kind->name, (double)options->interval / PV_SECOND);

    sample_until_end(&agent);
    pv_delivery_add(&agent.delivery, pv_intervals_finish(&agent.intervals));
    if (!pv_delivery_finish(&agent.delivery))
        return pv_error_remedy(pv_error_new(PV_FAILED, "the last interval was not written whole"),
                               "the cause is logged above");
    return NULL;
}
