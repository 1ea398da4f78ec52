/* Where a stretch of time went, in a fixed size: ticks by use, and the largest few places.
 *
 * The places are a Space-Saving summary (Metwally et al.). It is exact as long as there are no more
 * than it has room for, and otherwise has each that took a large part. */
#pragma once

#include "profile/analysis/episodes/paths.h"

enum {
    PV_SPENT_PLACES = 6
};

struct pv_spent_place {
    pv_stack_id charged; /* with `use`, what tells places apart */
    uint32_t use;
    uint32_t ticks;
    uint32_t inherited; /* from the place that it took the room of */
    /* A sample of it, chosen by majority vote. */
    pv_stack_id stack;
    pv_thread_id thread;
    pv_label_set_id labels;
    uint32_t lead;
};

struct pv_spent {
    uint32_t ticks[PV_TIME_USE_COUNT];
    uint32_t count;
    struct pv_spent_place places[PV_SPENT_PLACES];
};

/* Weights from a file can be of any size, so a sum stops at the largest number. */
static inline uint32_t pv_spent_sum(uint32_t a, uint32_t b)
{
    return a > UINT32_MAX - b ? UINT32_MAX : a + b;
}

/* Cheaper than making it all zeros, which is empty too. */
void pv_spent_clear(struct pv_spent *spent);

void pv_spent_add(struct pv_spent *spent, const struct pv_sample *sample,
                  const struct pv_call_path *path);
void pv_spent_merge(struct pv_spent *spent, const struct pv_spent *part);

uint32_t pv_spent_ticks(const struct pv_spent *spent);

/* It is not empty. */
const struct pv_spent_place *pv_spent_largest(const struct pv_spent *spent);

/* An episode with these ticks and places, and with the thread and labels of the largest place. */
struct pv_episode pv_spent_episode(const struct pv_spent *spent, enum pv_episode_kind kind,
                                   int64_t from, int64_t to);
