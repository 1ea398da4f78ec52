/* For `dump --when-stuck`: waits until some processes, or a program that it launches, are stuck. */
#pragma once

#include "base/error.h"
#include "host/container_search.h"

struct pv_when_stuck {
    int64_t limit;        /* nanoseconds in one call */
    const pv_pids *pids;  /* or else */
    char *const *program; /* its arguments, ending with NULL */
    /* Is called at most once, with the processes from which all the watched ones descend. */
    struct pv_error *(*dump)(void *context, const pv_pids *roots);
    void *context;
};

/* A launched program is then left to run, and waited for. `*status` is set to its status, also on
 * failure, or to 1 if one of `pids` cannot be read. */
PV_MUST_CHECK struct pv_error *pv_when_stuck_run(const struct pv_when_stuck *plan, int *status);
