/* What the searches for each kind of episode share. */
#pragma once

#include "profile/analysis/episodes/spent.h"
#include "profile/analysis/episodes/statements.h"

enum {
    PV_MOST_EPISODES = 500, /* of each kind, from one run */
    /* Timers fire out of step with the ticks, so a thread that is always sampled can miss some. */
    PV_EPISODE_SLACK = 2,
};

struct pv_episode_context {
    struct pv_profile *profile;
    struct pv_paths paths;
    struct pv_statements statements;
    int64_t period;
    int64_t start, end; /* of what is sampled; the second is INT64_MAX until it is known */
    bool has_waits;
};

/* A sample, as the next of its thread. */
struct pv_episode_step {
    const struct pv_sample *sample;
    const struct pv_call_path *path;
    uint64_t lane;       /* stands for its thread: the pair of its `thread` and its `tid` */
    int64_t before;      /* when the previous one ended */
    int64_t end;         /* and this one */
    uint8_t continuity;  /* since that one */
    bool is_first;       /* there was none */
    bool follows_gevent; /* its thread has a hub */
};

/* Whether what was seen from `from` to `to` may reach beyond what was sampled. */
static inline bool pv_episode_is_cut(const struct pv_episode_context *context, int64_t from,
                                     int64_t to)
{
    int64_t slack = PV_EPISODE_SLACK * context->period;
    return from <= context->start + slack || to >= context->end - slack;
}
