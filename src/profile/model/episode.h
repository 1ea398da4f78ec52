/* Episodes: single requests, slow calls and stalls of an event loop, each with its time.
 *
 * Totals cannot tell of them, so analysis/episodes/ finds them as samples arrive, and they are then
 * kept, filtered and merged with the profile. */
#pragma once

#include "base/array.h"
#include "profile/model/sample.h"

/* HTML reports hold the numbers of these three enums, so they never change. */
enum pv_episode_kind {
    PV_EPISODE_REQUEST,
    PV_EPISODE_CALL,
    PV_EPISODE_STALL,
    PV_EPISODE_KIND_COUNT,
};

/* How the true length stands to the one that was seen. */
enum pv_bound {
    PV_BOUND_ABOUT,
    PV_BOUND_AT_MOST, /* it may have been several calls in a row */
    PV_BOUND_AT_LEAST,
    PV_BOUND_COUNT,
};

/* Categories, as far as they matter to a length of time. */
enum pv_time_use {
    PV_TIME_ON_CPU,
    PV_TIME_GIL_WAIT,
    PV_TIME_LOCK,
    PV_TIME_IO,
    PV_TIME_SLEEP,
    PV_TIME_CPU_WAIT,
    PV_TIME_OTHER_WAIT,
    PV_TIME_SUSPENDED,
    PV_TIME_USE_COUNT,
};

enum {
    PV_EPISODE_PLACES = 3
};

/* One use of time at the line that a stack is charged to, with the callers of that line. */
struct pv_episode_place {
    pv_stack_id stack; /* one of those that were sampled there */
    uint32_t use;      /* enum pv_time_use */
    uint32_t ticks;    /* it had at least these; 0 if there is no such place */
};

struct pv_episode {
    int64_t from, to;
    uint16_t kind, bound;
    pv_thread_id thread;
    pv_label_set_id labels;
    uint32_t ticks[PV_TIME_USE_COUNT];
    struct pv_episode_place places[PV_EPISODE_PLACES]; /* the largest first */
    /* Only of a call. */
    uint32_t callees; /* how many Python frames follow its function's in the first place's stack */
    uint32_t usual;   /* ticks, which most calls of that function stay under */
};

/* All zeros is a profile that was not searched for any. */
struct pv_episodes {
    PV_ARRAY(struct pv_episode) list;
    uint64_t left_out[PV_EPISODE_KIND_COUNT]; /* for want of room; they were the shortest */
    int64_t stall_threshold;
    bool were_sought;
    bool has_waits; /* threads were sampled off their CPUs too, whatever the mode is by now */
    bool has_loop;  /* an event loop was seen, */
    bool has_turns; /* and samples that tell of turns */
};

/* Sees each sample that is added to a profile, once for all that are alike. */
struct pv_sample_observer {
    void (*take)(void *context, const struct pv_sample *sample);
    void *context;
};

static inline enum pv_time_use pv_time_use_of(uint16_t state, uint16_t category)
{
    if (state & PV_SAMPLE_SUSPENDED)
        return PV_TIME_SUSPENDED;
    if (pv_category_is_wait(category))
        return (enum pv_time_use)(PV_TIME_GIL_WAIT + (category - PV_CATEGORY_GIL_WAIT));
    return category || (state & PV_SAMPLE_ACTIVE) ? PV_TIME_ON_CPU : PV_TIME_OTHER_WAIT;
}

_Static_assert(PV_TIME_OTHER_WAIT - PV_TIME_GIL_WAIT ==
                   PV_CATEGORY_CPU_WAIT + 1 - PV_CATEGORY_GIL_WAIT,
               "each category of wait is a use of time, in the same order");
