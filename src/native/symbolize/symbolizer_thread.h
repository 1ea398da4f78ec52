/* The background thread on which symbols and DWARF are loaded, and its queue of jobs. Only
 * symbolizer.c uses it, from the sampling thread. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "native/symbolize/module_symbolizer.h"

struct pv_symbolize_job {
    struct pv_module_symbolizer *module_symbolizer; /* only the background thread touches it */
    bool frees_module_symbolizer; /* then this is its last job, and has no address */
    uint64_t address;
    enum pv_symbolize_detail detail;
    void *owner;
    struct pv_symbolized *name; /* the result; whoever collects the job frees it */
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

/* Stops the thread and frees `worker`. `left` gets all uncollected jobs, whose `name` is NULL if
 * they were not done. False if the thread is stuck in a file: then it may still use the module
 * symbolizers, so they must not be freed. */
bool pv_symbolizer_thread_stop(struct pv_symbolizer_thread *worker, struct pv_symbolize_jobs *left);
