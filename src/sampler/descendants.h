/* Lists the descendants of a process at one moment, and keeps nothing open. */
#pragma once

#include "base/map.h"
#include "host/container_search.h"

struct pv_descendant_search {
    pid_t ancestor;
    const struct pv_map *skipped; /* by pid: left out with their own descendants; may be NULL */
    size_t thread_limit;          /* of a process whose children are looked for; 0 for all */
    bool keeps_exited;            /* those too that are exiting, or have yet to be collected */
};

/* Replaces `found` with them, each after its parent. */
void pv_descendants_list(struct pv_descendant_search search, pv_pids *found);
