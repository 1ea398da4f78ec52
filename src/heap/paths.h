/* Spells the path of a group, as a programmer would name its objects:
 * "app.ERRORS[*].__traceback__ -> local job.rows in run (app.py:7)". */
#pragma once

#include "heap/groups.h"

struct pv_holder_paths {
    const struct pv_holder_groups *groups;
    struct pv_runtime *runtime; /* shortens the names of files; if NULL, no place is shown */
};

/* The path of the group `via` and then `label`, to an object of `type`. The caller frees it. */
char *pv_holder_paths_spell(struct pv_holder_paths paths, uint32_t via, uint32_t label,
                            uint32_t type);

char *pv_holder_paths_of_group(struct pv_holder_paths paths, uint32_t id);
