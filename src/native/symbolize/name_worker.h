/* The naming thread, and the queue of its jobs. Every call belongs to the sampling thread. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "native/symbolize/module_symbolizer.h"

struct pv_name_job {
    struct pv_module_symbolizer *namer; /* only the worker touches it */
    bool frees_namer;                   /* then it has no address, and is the namer's last job */
    uint64_t address;
    enum pv_symbolize_detail detail;
    void *owner;
    struct pv_symbolized *name; /* the result, which whoever collects it owns */
};

struct pv_name_jobs {
    PV_ARRAY(struct pv_name_job) list;
};

struct pv_name_worker;

/* If no thread can be started, each job is done when it is added. */
struct pv_name_worker *pv_name_worker_start(void);

/* Jobs are done in order. */
void pv_name_worker_add(struct pv_name_worker *worker, struct pv_name_job job);

/* Replaces `done` with the jobs that have been done since. It takes no lock if there are none. */
void pv_name_worker_collect(struct pv_name_worker *worker, struct pv_name_jobs *done);

/* False if the deadline came before the last job was done. */
bool pv_name_worker_wait(struct pv_name_worker *worker, int64_t deadline);

/* Ends the thread and frees the worker. `left` gets all uncollected jobs, which have no name if
 * they were not done. False if the thread is stuck: then its namers must be left alone. */
bool pv_name_worker_stop(struct pv_name_worker *worker, struct pv_name_jobs *left);
