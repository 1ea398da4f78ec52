/* Finds out which thread pool a thread without Python frames belongs to, and whether it works or
 * spins.
 *
 * Its *pool* is the outermost library on its stack, leaving aside those that any code may call,
 * such as libc. Its *client* is the next one inward, if there is one: the library whose loops an
 * OpenMP runtime runs, say. */
#pragma once

#include "profile/model/profile.h"
#include "source/capture.h"

enum pv_worker_activity {
    PV_WORKER_UNKNOWN,
    PV_WORKER_SPINNING,
    PV_WORKER_IN_LIBC, /* in the C library, which may be work or part of waiting */
    PV_WORKER_WORKING,
};

/* All zeros is a thread of which nothing is known. Libraries are their modules' ids. */
struct pv_worker {
    uint64_t pool;
    pv_string_id pool_path, pool_link_name;
    pv_frame_id marker; /* [worker: LIBRARY] */
    bool is_openmp;
    uint64_t client;    /* as last seen */
    uint64_t bad_guess; /* a library that it ran in, and that does not use the pool */
    bool client_needs_pool, has_had_other_clients;
    bool has_run_python;
    /* Its waiting loop makes no call, so a scan of its stack shows its last job all the while. */
    bool hides_spinning;
    uint64_t job; /* then, as pv_function_key() gives it: what the pool's code last called */

    /* At its latest sample. */
    enum pv_worker_activity activity;
    bool is_at_client;
};

/* Takes each capture of the thread that has a stack. */
void pv_worker_see(struct pv_worker *worker, struct pv_profile *profile,
                   const struct pv_capture *capture);
