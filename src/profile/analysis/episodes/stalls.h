/* Finds stalls: times at which one callback, one step of a task or one greenlet kept its event loop
 * from polling.
 *
 * Samples are of one callback only if their continuity says so. Stacks that look alike prove
 * nothing, as a busy loop may poll thousands of times between two ticks. */
#pragma once

#include "profile/analysis/episodes/step.h"

/* Samples of one thread, between which it has stayed in one turn. All zeros is none. */
struct pv_turn {
    int64_t from, to;
    uint64_t lane;
    pv_stack_id first;
    bool is_counted; /* its thread's turns are; else this is one wait */
    bool is_partial; /* it may have begun earlier or ended later */
    struct pv_spent spent;
};

/* Set `context` and `threshold`, and leave the rest zero. */
struct pv_stall_search {
    struct pv_episode_context *context;
    int64_t threshold;
    PV_ARRAY(struct pv_turn) long_turns;
    struct pv_map gevent_lanes;
};

/* `turn` is that of the step's thread. */
void pv_stall_search_take(struct pv_stall_search *search, struct pv_turn *turn,
                          const struct pv_episode_step *step);

/* For a thread that has no more samples. */
void pv_stall_search_close(struct pv_stall_search *search, struct pv_turn *turn);

/* Adds the stalls to the profile. */
void pv_stall_search_finish(struct pv_stall_search *search);
void pv_stall_search_release(struct pv_stall_search *search);

/* The shortest stall that is found. What n ticks in a row fall into may last little more than n - 2
 * periods, and that has to be at least half of the threshold. */
static inline int64_t pv_stall_shortest(int64_t threshold, int64_t period)
{
    return PV_MAX(threshold + 1, threshold / 2 + 2 * period);
}
