#include "profile/analysis/episodes/spent.h"

#include <string.h>

void pv_spent_clear(struct pv_spent *spent)
{
    memset(spent, 0, offsetof(struct pv_spent, places));
}

static uint32_t claim_of(const struct pv_spent_place *place)
{
    return pv_spent_sum(place->ticks, place->inherited);
}

static void join(struct pv_spent_place *place, const struct pv_spent_place *more)
{
    struct pv_spent_place was = *place;
    if (more->stack == was.stack) {
        place->lead = pv_spent_sum(was.lead, more->lead);
    } else if (more->lead <= was.lead) {
        place->lead -= more->lead;
    } else {
        *place = *more;
        place->lead -= was.lead;
    }
    place->ticks = pv_spent_sum(was.ticks, more->ticks);
    place->inherited = pv_spent_sum(was.inherited, more->inherited);
}

static void add_place(struct pv_spent *spent, const struct pv_spent_place *added)
{
    struct pv_spent_place *least = spent->places, *end = spent->places + spent->count;
    for (struct pv_spent_place *place = spent->places; place < end; place++) {
        if (place->charged == added->charged && place->use == added->use) {
            join(place, added);
            return;
        }
        least = claim_of(place) < claim_of(least) ? place : least;
    }
    if (spent->count < PV_SPENT_PLACES) {
        spent->places[spent->count++] = *added;
        return;
    }
    uint32_t inherited = pv_spent_sum(claim_of(least), added->inherited);
    *least = *added;
    least->inherited = inherited;
}

void pv_spent_add(struct pv_spent *spent, const struct pv_sample *sample,
                  const struct pv_call_path *path)
{
    enum pv_time_use use = pv_time_use_of(sample->state, sample->category);
    spent->ticks[use] = pv_spent_sum(spent->ticks[use], sample->weight);
    add_place(spent, &(struct pv_spent_place){path->charged, use, sample->weight, 0, sample->stack,
                                              sample->thread, sample->labels, sample->weight});
}

void pv_spent_merge(struct pv_spent *spent, const struct pv_spent *part)
{
    for (int use = 0; use < PV_TIME_USE_COUNT; use++)
        spent->ticks[use] = pv_spent_sum(spent->ticks[use], part->ticks[use]);
    for (uint32_t i = 0; i < part->count; i++)
        add_place(spent, &part->places[i]);
}

uint32_t pv_spent_ticks(const struct pv_spent *spent)
{
    uint64_t ticks = 0;
    for (int use = 0; use < PV_TIME_USE_COUNT; use++)
        ticks += spent->ticks[use];
    return (uint32_t)PV_MIN(ticks, (uint64_t)UINT32_MAX);
}

const struct pv_spent_place *pv_spent_largest(const struct pv_spent *spent)
{
    const struct pv_spent_place *largest = spent->places;
    for (uint32_t i = 1; i < spent->count; i++)
        largest = spent->places[i].ticks > largest->ticks ? &spent->places[i] : largest;
    return largest;
}

static int64_t within_run(int64_t time)
{
    return PV_MIN(PV_MAX(time, 0), PV_LONGEST_RUN);
}

struct pv_episode pv_spent_episode(const struct pv_spent *spent, enum pv_episode_kind kind,
                                   int64_t from, int64_t to)
{
    const struct pv_spent_place *largest = pv_spent_largest(spent);
    struct pv_episode episode = {within_run(from), within_run(to), kind, .thread = largest->thread,
                                 .labels = largest->labels};
    memcpy(episode.ticks, spent->ticks, sizeof(episode.ticks));
    struct pv_spent rest = *spent;
    for (size_t i = 0; i < PV_EPISODE_PLACES && rest.count; i++) {
        struct pv_spent_place *place = &rest.places[pv_spent_largest(&rest) - rest.places];
        episode.places[i] = (struct pv_episode_place){place->stack, place->use, place->ticks};
        *place = rest.places[--rest.count];
    }
    return episode;
}
