/* The run loop: steps a sampler until the time is up, its scope has ended, or a signal or the
 * listener asks for the end. Between steps it sleeps, and takes signals. */
#pragma once

#include "sampler/intervals.h"
#include "sampler/sampler.h"
#include "sampler/signals.h"

/* What `attend` returns to end the run. */
#define PV_LOOP_STOP INT64_MIN

struct pv_loop_listener {
    /* Is called after each wake-up, when no thread is paused and the profile's run is up to date.
     * Returns by when it is to be called again, or INT64_MAX. */
    int64_t (*attend)(void *context, int64_t now);
    void (*before_suspend)(void *context); /* before Ctrl-Z takes effect; may be NULL */
    void *context;
    void (*started)(void *context); /* once the timers run; may be NULL */
};

struct pv_loop {
    struct pv_sampler *sampler;
    struct pv_signals *signals;
    int64_t duration;               /* nanoseconds from the first tick; 0 for no limit */
    struct pv_intervals *intervals; /* NULL if the run makes one profile */
    struct pv_loop_listener listener;
};

enum pv_loop_end {
    PV_LOOP_END_EXIT, /* of what was sampled */
    PV_LOOP_END_SIGNAL,
    PV_LOOP_END_TIME,
    PV_LOOP_END_LISTENER,
    PV_LOOP_END_FAILURE, /* there was nothing to run on */
};

/* Starts and finishes the sampler, and fills in the times and ticks of the profile's run. */
enum pv_loop_end pv_loop_run(const struct pv_loop *loop);

/* Sleeps until `deadline` at the latest, as the loop does. */
enum pv_wake pv_loop_sleep(const struct pv_loop *loop, int64_t deadline);
