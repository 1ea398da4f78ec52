/* Starts the program to be profiled, and stands in for its parent: passes signals on to it, and
 * collects it and its orphans. */
#pragma once

#include <stdio.h>

#include "format/io/output.h"
#include "recorder/launch/group_sentinel.h"
#include "sampler/descendants.h"
#include "sampler/descriptors.h"
#include "sampler/signals.h"

enum pv_launch_streams {
    PV_STREAMS_INHERITED,
    PV_STREAMS_CAPTURED,    /* its output is kept in a file, and it has no input */
    PV_STREAMS_OFF_TERMINAL /* the same, but it keeps an input that is no terminal */
};

struct pv_launch_plan {
    char *const *arguments;
    enum pv_launch_streams streams;
    const struct pv_owner *user; /* NULL for pitviper's own */
    struct rlimit descriptors;
};

/* All zeros has launched nothing. Once it is prepared, it must not be moved. */
struct pv_launch {
    struct pv_signals *signals;
    struct pv_group_sentinel sentinel;
    struct pv_map
        other_children; /* by pid: descendants that pitviper had before, as a shell's are */
    pid_t pid;          /* 0 until it is started */
    bool has_exited;
    int status;         /* as a shell gives it, once it has exited */
    bool is_terminated; /* pitviper has asked it and its descendants to end */
    FILE *captured;
};

/* Best done while pitviper is small, as it forks. `signals` must be held, and outlive it. */
void pv_launch_prepare(struct pv_launch *launch, struct pv_signals *signals);

/* From here on, orphans among its descendants become pitviper's children. */
PV_MUST_CHECK struct pv_error *pv_launch_start(struct pv_launch *launch,
                                               const struct pv_launch_plan *plan);

/* Collects the children that have exited. It waits for none. */
void pv_launch_collect(struct pv_launch *launch);

/* The program and its descendants, as far as they still run. */
void pv_launch_list(const struct pv_launch *launch, pv_pids *running);

/* Whether all of them have exited and been collected. */
bool pv_launch_is_over(const struct pv_launch *launch);

/* Copies captured output to standard error. */
void pv_launch_show_output(const struct pv_launch *launch);

/* Leaves a program that still runs alone. */
void pv_launch_release(struct pv_launch *launch);
