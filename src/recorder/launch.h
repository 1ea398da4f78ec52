/* Starts the program to be profiled, and sees it to its end. */
#pragma once

#include <stdio.h>

#include "format/output.h"
#include "recorder/signals.h"

/* All zeros has launched nothing. */
struct pv_launch {
    pid_t pid;      /* 0 once it has been collected */
    FILE *captured; /* its output, with --capture */
};

/* The program inherits the terminal unless `capture` is set, and runs as `invoker` if given. */
PV_MUST_CHECK struct pv_error *pv_launch_start(struct pv_launch *launch, char *const *arguments,
                                               bool capture, const struct pv_owner *invoker,
                                               const struct pv_signals *signals);

/* Waits for a program that is exiting, and returns its status as a shell gives it. Captured output
 * is shown if it failed. */
int pv_launch_collect(struct pv_launch *launch);

/* Ends a program that still runs: by the signal that stopped the recording or else SIGTERM, and by
 * SIGKILL after a few seconds or a second request. */
void pv_launch_end(struct pv_launch *launch, struct pv_signals *signals);

/* Kills a program that still runs. */
void pv_launch_release(struct pv_launch *launch);
