/* Cuts an endless stream of captures into profiles, each of which starts where the last ended. */
#pragma once

#include "agent/counters.h"
#include "agent/options.h"
#include "host/container.h"
#include "resolve/resolver.h"
#include "sampler/survey.h"

/* All zeros can be released. Once it is started, it must not be moved. */
struct pv_intervals {
    const struct pv_agent_options *options;
    struct pv_agent_counters *counters;
    struct pv_survey *survey;
    struct pv_resolver resolver;
    struct pv_containers containers;
    struct pv_profile *profile;
    int64_t start;         /* of the profile, on the monotonic clock */
    struct pv_run counted; /* what the counters have of the profile */
};

/* Starts the survey. All arguments must outlive `intervals`. */
PV_MUST_CHECK struct pv_error *pv_intervals_start(struct pv_intervals *intervals,
                                                  const struct pv_agent_options *options,
                                                  const struct pv_selection *selection,
                                                  struct pv_agent_counters *counters);

/* Takes in what has been sampled, and renews the counters. */
void pv_intervals_collect(struct pv_intervals *intervals);

/* Whether a cut would leave no address without its name. Waits a moment for that. */
bool pv_intervals_settle(struct pv_intervals *intervals);

/* Each gives the profile so far, allocated, to the caller. The second ends the sampling. */
struct pv_profile *pv_intervals_cut(struct pv_intervals *intervals);
struct pv_profile *pv_intervals_finish(struct pv_intervals *intervals);

void pv_intervals_release(struct pv_intervals *intervals);
