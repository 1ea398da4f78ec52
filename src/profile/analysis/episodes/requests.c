#include "profile/analysis/episodes/requests.h"

#include "profile/analysis/routes.h"

enum {
    /* Nothing says that a request has ended, so this many of the latest are kept too. */
    RECENT_REQUESTS = 8192,
    FIRST_OF_ROUTE = 5, /* go before any route's others */
};

struct pv_followed_request {
    int64_t from, to;
    int64_t suspended_until;
    uint32_t serial;
    pv_label_set_id labels; /* the last, as only the path is known until the router has run */
    bool shares_thread;     /* so it has no samples while it waits, but as a task */
    bool is_partial;        /* its start may have been dropped */
    bool is_chosen;
    struct pv_spent spent;
};

static int longest_first(const void *left, const void *right)
{
    const struct pv_followed_request *a = left, *b = right;
    return PV_COMPARE(b->to - b->from, a->to - a->from) ?: PV_COMPARE(a->serial, b->serial);
}

static int latest_first(const void *left, const void *right)
{
    const struct pv_followed_request *a = left, *b = right;
    return PV_COMPARE(b->to, a->to) ?: PV_COMPARE(a->serial, b->serial);
}

static bool is_long_enough(const struct pv_request_search *search,
                           const struct pv_followed_request *request)
{
    int64_t period = search->context->period;
    return request->to - request->from > PV_SHORTEST_REQUEST * period - period / 2;
}

/* Leaves them sorted by length. */
static void choose(struct pv_request_search *search)
{
    PV_SORT(&search->requests, longest_first);
    PV_AUTO(pv_map) counts = {0};
    size_t chosen = 0;
    PV_EACH (request, &search->requests) {
        request->is_chosen =
            chosen < PV_MOST_EPISODES && is_long_enough(search, request) &&
            (*pv_map_slot(&counts, pv_routes_name(search->context->profile, request->labels)))++ <
                FIRST_OF_ROUTE;
        chosen += request->is_chosen;
    }
    PV_EACH (request, &search->requests) {
        if (!request->is_chosen && chosen < PV_MOST_EPISODES && is_long_enough(search, request)) {
            request->is_chosen = true;
            chosen++;
        }
    }
}

static void drop(struct pv_request_search *search, const struct pv_followed_request *request)
{
    search->last_dropped = PV_MAX(search->last_dropped, request->serial);
    search->context->profile->episodes.left_out[PV_EPISODE_REQUEST] +=
        is_long_enough(search, request);
}

static void make_room(struct pv_request_search *search)
{
    choose(search);
    PV_SORT(&search->requests, latest_first);
    pv_map_clear(&search->places);
    size_t kept = 0;
    PV_EACH (request, &search->requests) {
        if (kept < RECENT_REQUESTS || request->is_chosen) {
            search->requests.items[kept++] = *request;
            *pv_map_slot(&search->places, request->serial) = kept;
        } else {
            drop(search, request);
        }
    }
    search->requests.count = kept;
}

static struct pv_followed_request *request_of(struct pv_request_search *search,
                                              const struct pv_sample *sample)
{
    const uint64_t *place = pv_map_find(&search->places, sample->request);
    if (place)
        return &search->requests.items[*place - 1];
    if (search->requests.count == 2UL * RECENT_REQUESTS)
        make_room(search);
    PV_PUSH(&search->requests,
            (struct pv_followed_request){sample->time, sample->time, INT64_MIN, sample->request,
                                         .is_partial = sample->request <= search->last_dropped});
    *pv_map_slot(&search->places, sample->request) = search->requests.count;
    return &search->requests.items[search->requests.count - 1];
}

void pv_request_search_take(struct pv_request_search *search, const struct pv_episode_step *step)
{
    const struct pv_sample *sample = step->sample;
    struct pv_followed_request *request = request_of(search, sample);
    if (step->end >= request->to)
        request->labels = sample->labels;
    request->from = PV_MIN(request->from, sample->time);
    request->to = PV_MAX(request->to, step->end);
    request->shares_thread |= step->path->callback || step->path->is_in_pool ||
                              step->path->has_gevent ||
                              sample->continuity == PV_CONTINUITY_NEW_TURN;
    /* Several of its tasks can wait at once. */
    if (sample->state & PV_SAMPLE_SUSPENDED) {
        search->has_tasks = true;
        if (sample->time < request->suspended_until)
            return;
        request->suspended_until = step->end - search->context->period / 2;
    }
    pv_spent_add(&request->spent, sample, step->path);
}

/* While a thread works for it, a task that awaits that work adds nothing to its time. */
static void limit_suspension(struct pv_spent *spent, uint64_t length)
{
    uint32_t *suspended = &spent->ticks[PV_TIME_SUSPENDED];
    uint32_t on_threads = pv_spent_ticks(spent) - *suspended;
    *suspended = (uint32_t)PV_MIN((uint64_t)*suspended, length - PV_MIN(length, on_threads));
    for (uint32_t i = 0; i < spent->count; i++)
        if (spent->places[i].use == PV_TIME_SUSPENDED)
            spent->places[i].ticks = PV_MIN(spent->places[i].ticks, *suspended);
}

static struct pv_episode episode_of(const struct pv_request_search *search,
                                    struct pv_followed_request *request)
{
    const struct pv_episode_context *context = search->context;
    bool is_seen_waiting = context->has_waits && (search->has_tasks || !request->shares_thread);
    int64_t length = request->to - request->from;
    limit_suspension(&request->spent, (uint64_t)((length + context->period / 2) / context->period));
    struct pv_episode episode =
        pv_spent_episode(&request->spent, PV_EPISODE_REQUEST, request->from, request->to);
    episode.labels = request->labels;
    if (!is_seen_waiting || request->is_partial ||
        pv_episode_is_cut(context, request->from, request->to))
        episode.bound = PV_BOUND_AT_LEAST;
    return episode;
}

void pv_request_search_finish(struct pv_request_search *search)
{
    choose(search);
    PV_EACH (request, &search->requests)
        if (request->is_chosen)
            PV_PUSH(&search->context->profile->episodes.list, episode_of(search, request));
        else
            drop(search, request);
}

void pv_request_search_release(struct pv_request_search *search)
{
    PV_ARRAY_RELEASE(&search->requests);
    pv_map_release(&search->places);
}
