#include "agent/intervals.h"

#include "agent/description.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "resolve/identities.h"

/* A few names take less, and the kernel's buffer holds far more. */
#define SETTLING_PATIENCE (10 * PV_MILLISECOND)
/* At the end. A service manager's own patience is ten seconds or more. */
#define LAST_PATIENCE (3 * PV_SECOND)
#define SHORTEST_READING_GAP (20 * PV_MILLISECOND)

/* Many programs give themselves another name or title soon after their start. So a process is read
 * again each time that its age has doubled, and when it turns out to have a runtime. */
static bool is_outdated(const struct pv_profile_process *entry, const struct pv_target *target,
                        int64_t now)
{
    int64_t age = target->described_at - target->image_seen_at;
    return (*pv_target_title(target) && !entry->runtime) ||
           now - target->described_at > PV_MAX(age, SHORTEST_READING_GAP);
}

static void enter(struct pv_intervals *intervals, struct pv_target *target)
{
    struct pv_profile *profile = intervals->profile;
    struct pv_profile_process *entry = pv_identities_entry(profile, target);
    int64_t now = pv_clock_now();
    /* A full profile has no room for a description, and its entries may be shared. */
    bool is_full = pv_profile_is_full(profile);
    if (entry && (is_full || target->image || !is_outdated(entry, target, now)))
        return;
    struct pv_profile_process fresh = {0};
    if (!is_full)
        fresh = pv_describe_process(intervals->options, &intervals->containers, target, profile);
    target->described_at = now;
    if (entry) {
        fresh.runtime = fresh.runtime ?: entry->runtime;
        *entry = fresh;
    } else {
        pv_identities_enter_target(profile, target, fresh);
    }
}

static void deliver(void *context, const struct pv_capture *capture)
{
    struct pv_intervals *intervals = context;
    enter(intervals, capture->target);
    struct pv_capture_sink sink = pv_resolver_sink(&intervals->resolver);
    sink.deliver(sink.context, capture);
}

static void lose(void *context, enum pv_loss loss, uint64_t count)
{
    struct pv_intervals *intervals = context;
    intervals->profile->run.losses[loss] += count;
}

static struct pv_profile *new_profile(const struct pv_agent_options *options)
{
    struct pv_profile *profile = PV_NEW(struct pv_profile);
    pv_profile_init(profile, PV_DETAIL_STACKS);
    profile->run.mode = PV_MODE_CPU;
    profile->run.rate = options->rate;
    return profile;
}

static void begin(struct pv_intervals *intervals, int64_t now)
{
    intervals->start = intervals->resolver.first_tick = now;
    intervals->counted = (struct pv_run){0};
}

struct pv_error *pv_intervals_start(struct pv_intervals *intervals,
                                    const struct pv_agent_options *options,
                                    const struct pv_selection *selection,
                                    struct pv_agent_counters *counters)
{
    intervals->options = options;
    intervals->counters = counters;
    intervals->profile = new_profile(options);
    pv_resolver_init(&intervals->resolver, intervals->profile,
                     &(struct pv_resolver_options){.is_host_wide = true});
    struct pv_survey_options survey = {
        .engine = options->engine,
        .rate = options->rate,
        .census = {selection, options->skips_runtimes, options->only_runtimes},
        .sink = {.deliver = deliver, .lose = lose, .context = intervals},
    };
    PV_TRY(pv_containers_open(&intervals->containers, options->host_root));
    PV_TRY(pv_survey_start(&survey, &intervals->survey));
    begin(intervals, pv_clock_now());
    intervals->profile->run.started = pv_clock_read(CLOCK_REALTIME);
    return NULL;
}

static void count(struct pv_intervals *intervals, const struct pv_run *run)
{
    struct pv_agent_counters *counters = intervals->counters;
    counters->samples += run->samples - intervals->counted.samples;
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        counters->losses[loss] += run->losses[loss] - intervals->counted.losses[loss];
    intervals->counted = *run;
}

void pv_intervals_collect(struct pv_intervals *intervals)
{
    struct pv_survey *survey = intervals->survey;
    survey->kind->collect(survey);
    count(intervals, &intervals->profile->run);
    intervals->counters->processes = survey->census.by_pid.count;
    intervals->counters->collected_at = pv_clock_now();
}

bool pv_intervals_settle(struct pv_intervals *intervals)
{
    return pv_resolver_settle(&intervals->resolver, SETTLING_PATIENCE);
}

/* The wall clock can be set, and stands for more than the monotonic one after a suspension. */
static int64_t start_after(const struct pv_run *run)
{
    int64_t end = run->started + run->duration, now = pv_clock_read(CLOCK_REALTIME);
    return llabs(now - end) < PV_SECOND ? end : now;
}

static struct pv_profile *cut_at(struct pv_intervals *intervals, int64_t now)
{
    struct pv_profile *done = intervals->profile;
    intervals->profile = new_profile(intervals->options);
    pv_resolver_restart(&intervals->resolver, intervals->profile);
    pv_census_drop_notes(&intervals->survey->census);
    pv_modules_drop_idle(intervals->survey->census.modules);

    struct pv_run *run = &done->run;
    pv_describe_run(intervals->options, done);
    run->engine = pv_profile_add_string(done, intervals->survey->kind->name);
    run->duration = now - intervals->start;
    run->ticks = (uint64_t)(run->duration / (PV_SECOND / run->rate));
    count(intervals, run);
    intervals->counters->intervals++;
    begin(intervals, now);
    intervals->profile->run.started = start_after(run);
    return done;
}

struct pv_profile *pv_intervals_cut(struct pv_intervals *intervals)
{
    return cut_at(intervals, intervals->counters->collected_at);
}

struct pv_profile *pv_intervals_finish(struct pv_intervals *intervals)
{
    intervals->survey->kind->finish(intervals->survey);
    int64_t end = pv_clock_now();
    pv_resolver_settle(&intervals->resolver, LAST_PATIENCE);
    return cut_at(intervals, end);
}

void pv_intervals_release(struct pv_intervals *intervals)
{
    if (intervals->survey)
        intervals->survey->kind->stop(intervals->survey);
    pv_resolver_release(&intervals->resolver);
    pv_containers_release(&intervals->containers);
    if (intervals->profile)
        pv_profile_release(intervals->profile);
    free(intervals->profile);
}
