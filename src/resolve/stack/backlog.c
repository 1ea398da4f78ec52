#include "resolve/stack/backlog.h"

#include <string.h>

#include "base/clock.h"
#include "profile/model/ongoing.h"

/* About 16 MB. Past it, sampling waits for a while, and then does without names. */
#define WEIGHT_LIMIT 350000
#define OVERFLOW_PATIENCE PV_SECOND
#define TRY_GAP (5 * PV_MILLISECOND)

static size_t weight_of(const struct pv_unresolved *unresolved)
{
    return 1 + (unresolved && !unresolved->is_merged
                    ? unresolved->native.count + unresolved->frames.count
                    : 0);
}

bool pv_sample_backlog_merge(struct pv_sample_backlog *backlog, struct pv_unresolved *unresolved,
                             bool is_final)
{
    if (!unresolved->is_merged && pv_merge(&backlog->merger, unresolved, is_final))
        pv_unresolved_trim(unresolved);
    return unresolved->is_merged;
}

static bool enter(struct pv_sample_backlog *backlog, struct pv_waiting_sample *waiting,
                  bool is_final)
{
    struct pv_profile *profile = backlog->merger.sites.profile;
    struct pv_unresolved *unresolved = waiting->unresolved;
    if (unresolved) {
        if (!pv_sample_backlog_merge(backlog, unresolved, is_final))
            return false;
        waiting->sample.stack = unresolved->stack;
        profile->run.losses[PV_LOSS_UNWIND_FAILED] +=
            unresolved->has_gap ? waiting->sample.weight : 0;
    }
    if (waiting->opens)
        pv_ongoing_waits_open(profile, waiting->ongoing, &waiting->sample);
    else if (waiting->ongoing)
        pv_ongoing_waits_close(profile, waiting->ongoing);
    if (waiting->sample.weight || waiting->sample.value_count)
        pv_profile_add_sample(profile, &waiting->sample);
    pv_unresolved_drop(unresolved);
    return true;
}

static void drain(struct pv_sample_backlog *backlog, bool is_final)
{
    for (; backlog->first < backlog->waiting.count; backlog->first++) {
        struct pv_waiting_sample *waiting = &backlog->waiting.items[backlog->first];
        size_t weight = weight_of(waiting->unresolved);
        if (!enter(backlog, waiting, is_final))
            break;
        backlog->weight -= PV_MIN(weight, backlog->weight);
    }
    size_t left = backlog->waiting.count - backlog->first;
    if (left > backlog->first || backlog->first == 0)
        return;
    memcpy(backlog->waiting.items, backlog->waiting.items + backlog->first,
           left * sizeof(*backlog->waiting.items));
    backlog->waiting.count = left;
    backlog->first = 0;
    backlog->weight = left ? backlog->weight : 0;
}

void pv_sample_backlog_add(struct pv_sample_backlog *backlog,
                           const struct pv_waiting_sample *waiting)
{
    const struct pv_sample *sample = &waiting->sample;
    struct pv_unresolved *unresolved = waiting->unresolved;
    pv_unresolved_hold(unresolved);
    PV_PUSH(&backlog->waiting, *waiting);
    backlog->weight += weight_of(unresolved);
    if (backlog->weight > WEIGHT_LIMIT) {
        pv_sample_backlog_flush(backlog, OVERFLOW_PATIENCE);
    } else if (backlog->waiting.count == 1 || sample->time >= backlog->next_try) {
        drain(backlog, false);
        backlog->next_try = sample->time + TRY_GAP;
    }
}

bool pv_sample_backlog_settle(struct pv_sample_backlog *backlog, int64_t patience)
{
    int64_t deadline = pv_clock_now() + patience;
    /* The cache of names is bounded, so an answer may have to be asked for again. */
    while (backlog->waiting.count && pv_clock_now() < deadline &&
           pv_native_names_wait(&backlog->merger.sites, deadline))
        drain(backlog, false);
    return backlog->waiting.count == 0;
}

void pv_sample_backlog_flush(struct pv_sample_backlog *backlog, int64_t patience)
{
    pv_sample_backlog_settle(backlog, patience);
    drain(backlog, true);
}

void pv_sample_backlog_release(struct pv_sample_backlog *backlog)
{
    for (size_t i = backlog->first; i < backlog->waiting.count; i++)
        pv_unresolved_drop(backlog->waiting.items[i].unresolved);
    PV_ARRAY_RELEASE(&backlog->waiting);
    pv_merger_release(&backlog->merger);
}
