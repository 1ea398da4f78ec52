/* A scope says what a sampler samples: it fills the process table, and lists the targets of each
 * step. tree_scope.h is named processes and their descendants, and host_scope.h a whole host or a
 * part of it, such as a cgroup. */
#pragma once

#include "sampler/process_table.h"

typedef void pv_scope_visitor(void *context, struct pv_target *target);

/* Each kind of scope puts this at the start of its own structure. */
struct pv_scope {
    const struct pv_scope_kind *kind;
    struct pv_process_table *table;
    bool has_ended; /* there will be nothing more to sample */
    int wake_fd;    /* becomes readable when that may be so; or -1 */
};

struct pv_scope_kind {
    /* Before the sources begin a step. May be NULL. */
    void (*begin)(struct pv_scope *scope);

    /* Calls `visitor` for each target of the step, and then drops those that have ended. */
    void (*visit)(struct pv_scope *scope, pv_scope_visitor *visitor, void *context);

    /* Before the table is released. */
    void (*release)(struct pv_scope *scope);
};
