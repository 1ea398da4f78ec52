/* Records a process, or a program that it launches, and writes the result. */
#pragma once

#include "format/format.h"
#include "profile/transform/by_label.h"
#include "recorder/launch/launch.h"
#include "sampler/sampler.h"

struct pv_record_options;

struct pv_record_outcome {
    const struct pv_profile *profile;
    bool has_ended; /* the process, by itself */
    bool was_interrupted;
    const char *path; /* NULL if nothing was written */
    const char *hint; /* may be NULL */
};

/* What is said of a recording, in place of the summary. */
struct pv_record_voice {
    void (*begin)(const struct pv_record_options *options);
    void (*end)(const struct pv_record_options *options, const struct pv_record_outcome *outcome);
};

struct pv_record_options {
    struct pv_sampler_options sampler;
    pid_t pid;               /* or else */
    char *const *program;    /* its arguments, ending with NULL */
    const pid_t *other_pids; /* are sampled too, for as long as `pid` lives */
    size_t other_pid_count;
    enum pv_launch_streams streams;
    int64_t duration;   /* nanoseconds; 0 for no limit */
    int64_t kill_after; /* nanoseconds from the SIGTERM that ends the duration */
    const char *output;
    bool is_default_output; /* so it replaces no file */
    const char *stats;      /* may be NULL */
    const struct pv_format *format;
    const struct pv_label_options *labels; /* for what is shown; may be NULL */
    struct pv_view view;
    const char *my_code;     /* see struct pv_run; may be NULL */
    int64_t stall_threshold; /* nanoseconds */
    bool hide_progress;
    /* For the Python package. pitviper leaves its process group, and so the reach of the terminal's
     * signals. After the first tick, it prints a line with the time that samples count from, in
     * nanoseconds of CLOCK_MONOTONIC. */
    bool announces_start;
    bool ignores_status;                 /* of a launched program */
    bool writes_in_place;                /* see pv_output_keep_in_place() */
    const struct pv_record_voice *voice; /* may be NULL */
};

/* `*status` is that of a launched program that pitviper did not end, also on failure; else 0. */
PV_MUST_CHECK struct pv_error *pv_record(const struct pv_record_options *options, int *status);
