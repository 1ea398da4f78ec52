#include "profile/analysis/episodes/search.h"

#include "base/alloc.h"
#include "profile/analysis/episodes/requests.h"
#include "profile/analysis/episodes/slow_calls.h"
#include "profile/analysis/episodes/stalls.h"

/* Nothing says that a thread has ended. Once there are many lanes, those are closed that have been
 * silent for this long. */
#define LONGEST_SILENCE (5 * PV_SECOND)

enum {
    MANY_LANES = 1024,
    MOST_LANES = 1 << 16,
};

/* What is remembered of one thread. */
struct lane {
    uint64_t key;
    int64_t time, end;  /* of its last sample */
    uint8_t continuity; /* of the samples that were skipped since */
    bool has_samples, has_gevent;
    struct pv_turn turn;
    struct pv_open_runs runs;
};

struct pv_episode_search {
    struct pv_episode_context context;
    bool only_stalls;
    bool lacks_rate;
    PV_ARRAY(struct lane) lanes;
    struct pv_map places; /* by key: 1 + an index of those */
    size_t lane_limit;
    struct pv_stall_search stalls;
    struct pv_request_search requests;
    struct pv_runs runs;
};

static void close_lanes(struct pv_episode_search *search, int64_t silent_since)
{
    size_t kept = 0;
    pv_map_clear(&search->places);
    PV_EACH (lane, &search->lanes) {
        if (lane->end > silent_since) {
            search->lanes.items[kept++] = *lane;
            *pv_map_slot(&search->places, lane->key) = kept;
            continue;
        }
        pv_stall_search_close(&search->stalls, &lane->turn);
        pv_runs_close(&search->runs, &lane->runs, lane->key, lane->end);
        pv_slow_calls_make_room(&search->runs);
    }
    search->lanes.count = kept;
    search->lane_limit = PV_MAX(2 * kept, (size_t)MANY_LANES);
}

static struct lane *lane_of(struct pv_episode_search *search, const struct pv_sample *sample)
{
    uint64_t key = pv_map_pair(sample->thread, (uint32_t)sample->tid);
    const uint64_t *place = pv_map_find(&search->places, key);
    if (place)
        return &search->lanes.items[*place - 1];
    if (search->lanes.count >= search->lane_limit)
        close_lanes(search,
                    search->lanes.count >= MOST_LANES ? INT64_MAX : sample->time - LONGEST_SILENCE);
    PV_PUSH(&search->lanes,
            (struct lane){key, sample->time, sample->time, .continuity = PV_CONTINUITY_UNMOVED});
    *pv_map_slot(&search->places, key) = search->lanes.count;
    return &search->lanes.items[search->lanes.count - 1];
}

/* A suspended task is on no thread, and a worker's stack is borrowed. */
static bool shows_one_thread(const struct pv_profile *profile, const struct pv_sample *sample)
{
    const struct pv_profile_thread *thread = &profile->threads.items[sample->thread];
    return !(sample->state & (PV_SAMPLE_SUSPENDED | PV_SAMPLE_CHARGED)) &&
           (sample->tid || thread->tid || thread->runtime_id);
}

static void follow_thread(struct pv_episode_search *search, struct pv_episode_step *step)
{
    const struct pv_sample *sample = step->sample;
    struct lane *lane = lane_of(search, sample);
    if (sample->time < lane->time)
        return;
    lane->continuity = PV_MIN(lane->continuity, sample->continuity);
    if (step->path->is_incomplete)
        return;
    lane->has_gevent |= step->path->has_gevent && !step->path->is_in_pool;
    step->lane = lane->key;
    step->before = lane->end;
    step->end = PV_MAX(step->end, lane->end);
    step->continuity = lane->continuity;
    step->is_first = !lane->has_samples;
    step->follows_gevent = lane->has_gevent;
    pv_stall_search_take(&search->stalls, &lane->turn, step);
    if (!search->only_stalls) {
        pv_runs_take(&search->runs, &lane->runs, step);
        pv_slow_calls_make_room(&search->runs);
    }
    lane->time = sample->time;
    lane->end = step->end;
    lane->continuity = PV_CONTINUITY_UNMOVED;
    lane->has_samples = true;
}

static void take(void *observer, const struct pv_sample *sample)
{
    struct pv_episode_search *search = observer;
    struct pv_episode_context *context = &search->context;
    struct pv_profile *profile = context->profile;
    if (!context->period) {
        context->period = pv_run_period(&profile->run);
        context->has_waits = profile->run.mode == PV_MODE_WALL;
        search->lacks_rate |= !context->period;
    }
    if (search->lacks_rate || !sample->weight)
        return;
    /* A file can change its rate, and so get any weight past its reader. */
    if (sample->weight > 1 &&
        sample->weight > (PV_LONGEST_RUN - PV_MAX(sample->time, 0)) / context->period)
        return;
    if (sample->stack >= context->paths.by_stack.count)
        pv_paths_update(&context->paths);
    struct pv_episode_step step = {sample, pv_paths_get(&context->paths, sample->stack),
                                   .end = sample->time + sample->weight * context->period};
    profile->episodes.has_loop |= step.path->has_loop;
    profile->episodes.has_turns |= sample->continuity == PV_CONTINUITY_NEW_TURN ||
                                   sample->continuity == PV_CONTINUITY_SAME_TURN;
    if (sample->request && !search->only_stalls)
        pv_request_search_take(&search->requests, &step);
    if (shows_one_thread(profile, sample))
        follow_thread(search, &step);
}

struct pv_episode_search *pv_episode_search_begin(struct pv_profile *profile,
                                                  struct pv_episode_options options)
{
    struct pv_episode_search *search = PV_NEW(struct pv_episode_search);
    search->context = (struct pv_episode_context){profile, .paths.profile = profile,
                                                  .statements.profile = profile,
                                                  .start = options.start, .end = INT64_MAX};
    search->only_stalls = options.only_stalls;
    search->lane_limit = MANY_LANES;
    search->stalls.context = search->requests.context = search->runs.context = &search->context;
    search->stalls.threshold = options.stall_threshold;
    profile->observer = (struct pv_sample_observer){take, search};
    return search;
}

void pv_episode_search_finish(struct pv_episode_search *search, int64_t end)
{
    struct pv_profile *profile = search->context.profile;
    if (search->lacks_rate)
        return;
    search->context.end = end;
    close_lanes(search, INT64_MAX);
    pv_request_search_finish(&search->requests);
    pv_slow_calls_finish(&search->runs);
    pv_stall_search_finish(&search->stalls);
    profile->episodes.were_sought = true;
    profile->episodes.has_waits = profile->run.mode == PV_MODE_WALL;
    profile->episodes.stall_threshold = search->stalls.threshold;
}

void pv_episode_search_free(struct pv_episode_search *search)
{
    if (!search)
        return;
    search->context.profile->observer = (struct pv_sample_observer){0};
    PV_EACH (lane, &search->lanes)
        pv_open_runs_release(&lane->runs);
    PV_ARRAY_RELEASE(&search->lanes);
    pv_map_release(&search->places);
    pv_stall_search_release(&search->stalls);
    pv_request_search_release(&search->requests);
    pv_runs_release(&search->runs);
    pv_paths_release(&search->context.paths);
    pv_statements_release(&search->context.statements);
    free(search);
}
