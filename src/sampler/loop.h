/* The run loop: waits for a runtime, then ticks until the time is up, the process has ended, or a
 * signal asks for the end. */
#pragma once

#include "recorder/busy_children.h"
#include "recorder/launch/launch.h"
#include "sampler/sampler.h"

/* Is called between ticks, when no thread is paused and the profile's run is up to date. */
struct pv_loop_listener {
    void (*begin)(void *context);     /* before the first tick; may be NULL */
    bool (*attend)(void *context);    /* false ends the run */
    void (*step_back)(void *context); /* before Ctrl-Z takes effect; may be NULL */
    void *context;
    int64_t gap; /* nanoseconds; it is called about this often, however low the rate */
};

struct pv_loop {
    struct pv_sampler *sampler;
    struct pv_signals *signals;
    struct pv_launch *launch; /* which may have launched nothing */
    struct pv_busy_children *busy_children;
    struct pv_profile *profile;
    uint32_t rate;
    int64_t duration; /* nanoseconds from the first tick; 0 for no limit */
    int64_t patience; /* for a runtime to appear; 0 for no limit */
    bool shows_progress;
    /* After the first tick, prints a line with the time that samples count from, in nanoseconds of
     * CLOCK_MONOTONIC. The Python package waits for it. */
    bool announces_start;
    struct pv_loop_listener listener; /* may be all zeros */
};

enum pv_loop_end {
    PV_LOOP_END_EXIT, /* of what was sampled */
    PV_LOOP_END_SIGNAL,
    PV_LOOP_END_TIME,
    PV_LOOP_END_LISTENER,
    PV_LOOP_END_FAILURE,
};

/* Fills in the profile's run, and `*end` in any case. Fails only if no runtime was ever seen. */
PV_MUST_CHECK struct pv_error *pv_loop_run(const struct pv_loop *loop, enum pv_loop_end *end);
