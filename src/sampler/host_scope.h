/* The agent's scope: every process of the host, or those that a selection has.
 *
 * It lists no processes. Sources sample them all, and a process becomes a target when it is first
 * seen on a CPU, so one that sleeps costs nothing. A step visits only those that were sampled in
 * it. A target is replaced after an exec, and dropped when its pidfd says that it has ended. */
#pragma once

#include "host/selection.h"
#include "sampler/error_log.h"
#include "sampler/exited.h"
#include "sampler/scope.h"
#include "source/source.h"

struct pv_host_options {
    const struct pv_selection *selection;
    bool only_interpreters; /* other programs are left out */
};

struct pv_host_scope {
    struct pv_scope scope;
    struct pv_host_options options;
    size_t limit; /* past it, the target that has been quiet longest is dropped */
    int exits;    /* an epoll of the targets' pidfds */
    size_t count_without_pidfd;
    PV_ARRAY(pid_t) ended;
    struct pv_map sampled;   /* the pids of this step */
    struct pv_map missed_at; /* by pid: when it was found gone, in this step */
    struct pv_exited exited;
    struct pv_error_log errors;
};

/* Processes that were chosen by pid become targets at once, so that even their first samples have
 * an interpreter's frames. */
void pv_host_scope_init(struct pv_host_scope *host, const struct pv_host_options *options,
                        struct pv_process_table *table);

/* For its sources. */
struct pv_discovery pv_host_scope_discovery(struct pv_host_scope *host);
