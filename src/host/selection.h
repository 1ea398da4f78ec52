/* A filter for whole-host profiling: every process, those with given pids, or those in a cgroup. */
#pragma once

#include "base/array.h"
#include "target/process.h"

/* All zeros is every process. With both pids and a cgroup, a process must be among both. */
struct pv_selection {
    PV_ARRAY(struct pv_process *) processes;
    char *cgroup; /* as /proc/PID/cgroup spells it, but "" for the root; or NULL */
};

/* `id` may be any thread of the process. Fails if there is none. */
PV_MUST_CHECK struct pv_error *pv_selection_add_process(struct pv_selection *selection, pid_t id);

/* Takes a directory of a cgroup file system, or a path as /proc/PID/cgroup shows it. */
PV_MUST_CHECK struct pv_error *pv_selection_set_cgroup(struct pv_selection *selection,
                                                       const char *path);

static inline bool pv_selection_is_everyone(const struct pv_selection *selection)
{
    return !selection->cgroup && selection->processes.count == 0;
}

/* A new process that reuses a selected pid does not match. A cgroup includes its descendants. */
bool pv_selection_has(const struct pv_selection *selection, struct pv_process *process);

/* Whether processes were chosen, and all of them have ended. */
bool pv_selection_has_ended(const struct pv_selection *selection);

void pv_selection_release(struct pv_selection *selection);
