/* A process that is being profiled: its threads, and its runtime whenever it has one.
 *
 * A subject follows its process through exec, and finds a runtime that starts late. */
#pragma once

#include "runtime/runtime.h"

/* What is kept for each thread, as its pv_thread.attachment. */
struct pv_tracked_thread {
    const struct pv_language *language;
    struct pv_runtime_thread *in_runtime;
    bool is_captured; /* the last capture holds for as long as the thread does not run */
    void *notes;      /* the resolver's; one block, freed here */
};

struct pv_subject {
    struct pv_process *process;
    struct pv_threads threads;
    struct pv_runtime *runtime;  /* NULL while it has none */
    struct pv_error *no_runtime; /* and why, once it has been looked for */
    bool had_runtime;
    bool has_ended;
    unsigned image; /* counts the execs that were seen */
    int64_t image_seen_at, next_search;
    bool ran_since_search;
    void *notes; /* the resolver's; one block, freed here */
};

/* Fails as pv_process_open() does. */
PV_MUST_CHECK struct pv_error *pv_subject_open(pid_t pid, struct pv_subject **subject);
void pv_subject_free(struct pv_subject *subject);

/* Notices an exec, and looks for a runtime if there is none. Returns whether there is one now; if
 * not, it has also polled the threads and set `has_ended`. */
bool pv_subject_prepare(struct pv_subject *subject, int64_t now);

/* Sets `has_ended` from the threads' last polls. */
void pv_subject_check_end(struct pv_subject *subject);

/* For a runtime that has shut down. */
void pv_subject_drop_runtime(struct pv_subject *subject);

/* Makes the thread's attachment on first use. The subject must have a runtime. */
struct pv_tracked_thread *pv_subject_track(struct pv_subject *subject, struct pv_thread *thread);
