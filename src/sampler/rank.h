/* Finds a process's rank in a distributed job, from the variables that launchers set.
 *
 * Variables are inherited, so its relatives are read too. They tell which variable was set for this
 * process, whether it hands out ranks itself, and whether it is only a rank's child. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "target/process.h"

struct pv_rank {
    bool is_known;
    bool is_inherited; /* from an ancestor that runs the same executable, as a DataLoader's is */
    int32_t number;
};

/* Remembers the processes that it has read, so it is for one moment. All zeros is ready. */
struct pv_rank_finder {
    PV_ARRAY(struct pv_ranked_process *) list;
    struct pv_map by_pid;
};

/* A launcher has none. A core has no relatives, so only its own variables count. */
struct pv_rank pv_rank_find(struct pv_rank_finder *finder, struct pv_process *process);

/* Whether some descendant has been given a rank that the process does not have itself. */
bool pv_rank_is_launcher(struct pv_rank_finder *finder, struct pv_process *process);

void pv_rank_finder_release(struct pv_rank_finder *finder);
