/* Watches some processes and all their descendants, until one is stuck. It keeps to a tiny share of
 * a CPU, by polling less often the more that costs. */
#pragma once

#include "host/container_search.h"
#include "recorder/stuck/pace.h"
#include "recorder/stuck/process_watch.h"

/* All zeros can be released. Once it is initialised, it must not be moved. */
struct pv_job_watch {
    struct pv_target_context targets;
    struct pv_stay_context stays;
    /* If it is set, pitviper's own descendants are watched, but for these. */
    const struct pv_map *other_children;
    PV_ARRAY(struct pv_process_watch) list; /* each after its parent */
    struct pv_map pids;                     /* of those */
    struct pv_map refused;
    struct pv_pace searches, polls;
    int64_t due;      /* of the next step */
    int64_t cpu_time; /* pitviper's, after the last */
    bool has_had_interpreter;
};

/* A thread is stuck after `limit`. A step ends soon once `interrupt_fd` is readable. */
void pv_job_watch_init(struct pv_job_watch *job, int64_t limit, int interrupt_fd,
                       const struct pv_map *other_children);

/* Fails as pv_target_open() does. */
PV_MUST_CHECK struct pv_error *pv_job_watch_add(struct pv_job_watch *job, pid_t pid);

/* Drops the processes that have ended, and sets `due`. If one is stuck, it logs that, and returns
 * true. */
bool pv_job_watch_step(struct pv_job_watch *job);

/* After pitviper was suspended, as the job may have been too. */
void pv_job_watch_restart(struct pv_job_watch *job);

/* Appends those from which all others descend. */
void pv_job_watch_list_roots(struct pv_job_watch *job, pv_pids *roots);

void pv_job_watch_release(struct pv_job_watch *job);
