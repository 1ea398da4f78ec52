/* A survey is an engine put to a whole host: it finds the processes that use a CPU by itself, and
 * delivers one capture for each period of their CPU time.
 *
 * Subjects come and go, and one that the sink has not seen before has no notes. */
#pragma once

#include "sampler/host_scope.h"

struct pv_survey_options {
    const char *engine; /* as for pv_engine_start() */
    uint32_t rate;
    struct pv_census_options census;
    struct pv_capture_sink sink;
};

struct pv_survey {
    const struct pv_survey_kind *kind;
    struct pv_census census;
    /* The next collection is due at `deadline`, or as soon as `wake_fd` is readable. */
    int64_t deadline;
    int wake_fd;
};

struct pv_survey_kind {
    const char *name;
    struct pv_error *(*start)(const struct pv_survey_options *options, struct pv_survey **survey);

    /* Delivers what has been sampled. */
    void (*collect)(struct pv_survey *survey);

    /* Stops sampling, and delivers the rest. */
    void (*finish)(struct pv_survey *survey);

    void (*stop)(struct pv_survey *survey);
};

/* Sampling starts at once. Says what is lost if eBPF is not used. */
PV_MUST_CHECK struct pv_error *pv_survey_start(const struct pv_survey_options *options,
                                               struct pv_survey **survey);
