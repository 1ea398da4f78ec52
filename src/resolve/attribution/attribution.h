/* Chooses the Python thread whose call caused a native worker's sample, if any did.
 *
 * The candidates are recorded at the sample's thread snapshot. One is chosen some 300 ms later,
 * once it is known which libraries each call site enters. If two could be the caller, none is. */
#pragma once

#include "resolve/attribution/callers.h"
#include "resolve/attribution/worker.h"

/* With more threads that may be the caller, there is none. */
#define PV_CANDIDATE_LIMIT 6

struct pv_candidate {
    uint64_t site, call_path;
    pv_stack_id stack;
    bool is_attached, has_moved;
    bool is_exact, is_in_pool, is_in_client, is_in_job;
};

/* All zeros is a sample that had no thread snapshot. */
struct pv_worker_sample {
    uint64_t thread; /* tells its worker from all others */
    int64_t time;    /* on the monotonic clock */
    struct pv_worker worker;
    bool is_complete;
    size_t candidate_count;
    struct pv_candidate candidates[PV_CANDIDATE_LIMIT];
};

struct pv_attribution_result {
    const struct pv_candidate *caller; /* one of the sample's; or NULL */
    bool is_spinning;
};

/* All zeros is empty. */
struct pv_attribution {
    struct pv_callers callers;
    struct pv_map by_site;   /* and pool: how often its workers were seen to work, and to spin */
    struct pv_map by_thread; /* how often a worker was seen to work with a caller, and without */
    struct pv_map
        ambiguous_at; /* by thread: when an OpenMP worker last had several possible callers */
};

void pv_worker_sample_add_peer(struct pv_worker_sample *work,
                               const struct pv_attribution *attribution,
                               const struct pv_position *peer);

/* Learns from a sample that has all its peers. */
void pv_attribution_learn(struct pv_attribution *attribution, const struct pv_worker_sample *work);

struct pv_attribution_result pv_attribution_decide(struct pv_attribution *attribution,
                                                   const struct pv_worker_sample *work);

void pv_attribution_release(struct pv_attribution *attribution);
