/* Follows runs: stretches of a thread's samples in which a frame stayed on the stack, as far as
 * they show. A run is one call or several in a row, and slow_calls.h judges which.
 *
 * A run ends when its frame is gone, when a caller is at another line, when its callback or its
 * request is another one, and at a gap that is long for how busy the thread has been. */
#pragma once

#include "profile/analysis/episodes/step.h"

enum {
    PV_RUN_BUCKETS = 32,   /* two for each power of two; the last has all longer runs */
    PV_SHORTEST_SLOW = 10, /* ticks */
};

/* The runs of frames next to each other that began together. */
struct pv_frame_run {
    int64_t from;
    int64_t longest_wait;   /* in which no frame can have returned */
    int64_t longest_streak; /* without a gap */
    uint32_t callers;       /* frames before the first */
    uint32_t request_ticks; /* with a serial number */
    uint32_t gap;           /* the number of the one across which it may go on with a run; or 0 */
    bool has_unknown_turn;  /* at some sample */
    bool has_unseen_edge;   /* samples are missing just before or after it */
    struct pv_spent spent;  /* without that of the runs on top of it, until they end */
};

/* Those of them that have ended together, after PV_SHORTEST_SLOW ticks or more. */
struct pv_long_run {
    struct pv_frame_run run;
    int64_t to;
    uint64_t lane;
    pv_stack_id stack; /* which ends in the last of the frames */
    uint32_t next_gap; /* as `gap`, at its end */
    double promise;    /* for slow_calls.h */
};

/* One thread's. All zeros is the start. */
struct pv_open_runs {
    PV_ARRAY(pv_stack_id) frames; /* from the root: the stack that ends in each */
    PV_ARRAY(struct pv_frame_run) runs;
    int64_t credit;      /* for gaps */
    int64_t still_since; /* when its latest wait began */
    int64_t streak_since;
    uint32_t request;
};

struct pv_run_lengths {
    uint32_t returns; /* runs that ended for more than a gap, as their calls did */
    uint32_t counts[PV_RUN_BUCKETS];
};

/* Of the runs of the calls that one frame makes. */
struct pv_callee_lengths {
    uint64_t count, bucket_sum;
};

/* Set `context`, and leave the rest zero. */
struct pv_runs {
    struct pv_episode_context *context;
    PV_ARRAY(struct pv_run_lengths) by_function;
    PV_ARRAY(struct pv_callee_lengths) by_caller; /* by frame */
    PV_ARRAY(struct pv_long_run) long_runs;
    uint32_t gaps;
    pv_stack_id scratch[PV_DEEPEST_PATH];
};

/* `open` is that of the step's thread. */
void pv_runs_take(struct pv_runs *runs, struct pv_open_runs *open,
                  const struct pv_episode_step *step);

/* For a thread that has no more samples after `end`. It releases `open`. */
void pv_runs_close(struct pv_runs *runs, struct pv_open_runs *open, uint64_t lane, int64_t end);

void pv_open_runs_release(struct pv_open_runs *open);
void pv_runs_release(struct pv_runs *runs);

/* Buckets start at 1, 2, 3, 4, 6, 8, 12, ... ticks. */
static inline uint32_t pv_runs_bucket(uint32_t ticks)
{
    if (ticks < 4)
        return PV_MAX(ticks, 1U) - 1;
    uint32_t power = 31 - (uint32_t)__builtin_clz(ticks);
    return PV_MIN(2 * power - 1 + (ticks >> (power - 1) & 1), PV_RUN_BUCKETS - 1U);
}

static inline uint32_t pv_runs_bucket_start(uint32_t bucket)
{
    return bucket == 0 ? 1 : (3 - bucket % 2) << (bucket - 1) / 2;
}
