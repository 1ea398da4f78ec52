/* The naming thread, and the queue of its jobs. Every call belongs to the sampling thread. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "native/symbolize/module_symbolizer.h"

struct pv_symbolize_job {
    struct pv_module_symbolizer *module_symbolizer; /* only the worker touches it */
    bool frees_module_symbolizer; /* then it has no address, and is the namer's last job */
    uint64_t address;
    enum pv_symbolize_detail detail;
    void *owner;
    struct pv_symbolized *name; /* the result, which whoever collects it owns */
};

struct pv_symbolize_jobs {
    PV_ARRAY(struct pv_symbolize_job) list;
};

struct pv_symbolizer_thread;

/* If no thread can be started, each job is done when it is added. */
struct pv_symbolizer_thread *pv_symbolizer_thread_start(void);

/* Jobs are done in order. */
void pv_symbolizer_thread_add(struct pv_symbolizer_thread *worker, struct pv_symbolize_job job);

/* Replaces `done` with the jobs that have been done since. It takes no lock if there are none. */
void pv_symbolizer_thread_collect(struct pv_symbolizer_thread *worker,
                                  struct pv_symbolize_jobs *done);

/* False if the deadline came before the last job was done. */
bool pv_symbolizer_thread_wait(struct pv_symbolizer_thread *worker, int64_t deadline);

/* Ends the thread and frees the worker. `left` gets all uncollected jobs, which have no name if
 * they were not done. False if the thread is stuck: then its namers must be left alone. */
bool pv_symbolizer_thread_stop(struct pv_symbolizer_thread *worker, struct pv_symbolize_jobs *left);
