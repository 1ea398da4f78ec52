/* Judges one frame of a long run: is it far longer than is usual for its function, and is it known
 * to be a single call? */
#pragma once

#include "profile/analysis/episodes/runs.h"

enum {
    PV_SLOW_RATIO = 5 /* to what most calls stay under */
};

struct pv_verdict {
    const struct pv_long_run *run;
    pv_stack_id stack; /* which ends in the frame */
    uint32_t ticks, usual;
    bool is_single, is_cut, is_mine;
    bool may_outlast; /* only gaps part its function's runs, so one call may span them all */
};

/* False unless it is a slow call that is worth showing. `stack` is a start of the run's. */
bool pv_verdict_reach(struct pv_runs *runs, const struct pv_long_run *run, pv_stack_id stack,
                      struct pv_verdict *verdict);

/* How many times longer than usual the run is for any of its functions. While that is not known,
 * it is just enough to be slow. */
double pv_verdict_promise(const struct pv_runs *runs, const struct pv_long_run *run);

/* Whether the caller of a stack's last frame makes that call only once. */
bool pv_verdict_is_called_once(struct pv_episode_context *context, pv_stack_id stack);
