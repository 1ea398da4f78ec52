/* Notices a process that is idle while its Python descendants work, as a server's master is, so
 * that the user can be told of --subprocesses. They may be gone by the end, so it looks now and
 * then. */
#pragma once

#include "sampler/tree_scope.h"

/* All zeros is the start. */
struct pv_busy_children {
    int64_t began, checked_at, next_check;
    struct pv_map times;      /* at work, by pid, at the last check */
    struct pv_map are_python; /* by pid */
    int64_t own_time;         /* for which some target was at work */
    int64_t busy_time;        /* for which some Python descendant was at work */
};

/* Does nothing unless a check is due. */
void pv_busy_children_check(struct pv_busy_children *children, const struct pv_tree_scope *tree,
                            int64_t now);

/* After the last tick, whether or not one is due. */
void pv_busy_children_check_last(struct pv_busy_children *children,
                                 const struct pv_tree_scope *tree);

/* What to tell the user if more work has been missed than seen so far, or NULL. */
const char *pv_busy_children_hint(const struct pv_busy_children *children);

void pv_busy_children_release(struct pv_busy_children *children);
