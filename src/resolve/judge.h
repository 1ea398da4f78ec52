/* Decides whose call a worker's sample is due to, if anybody's.
 *
 * A case is opened at the roll call, and judged a while later, when more is known of its places. */
#pragma once

#include "resolve/callers.h"
#include "resolve/worker.h"

/* With more threads that may be the caller, there is none. */
#define PV_SUSPECT_LIMIT 6

struct pv_suspect {
    uint64_t place, route;
    pv_stack_id stack;
    bool is_attached, has_moved;
    bool is_exact, is_in_pool, is_in_task, is_in_job;
};

/* All zeros is a sample that had no roll call. */
struct pv_case {
    uint64_t thread; /* tells its worker from all others */
    int64_t time;
    struct pv_worker worker;
    bool is_complete;
    size_t suspect_count;
    struct pv_suspect suspects[PV_SUSPECT_LIMIT];
};

struct pv_ruling {
    const struct pv_suspect *caller; /* in the case; or NULL */
    bool is_spinning;
};

/* All zeros is empty. */
struct pv_judge {
    struct pv_callers callers;
    struct pv_map by_place;  /* and pool: how often its workers were seen to work, and to spin */
    struct pv_map by_thread; /* how often a worker was seen to work with a caller, and without */
    struct pv_map contests; /* by thread: when an OpenMP worker last had several possible callers */
};

void pv_case_add_peer(struct pv_case *open, const struct pv_judge *judge,
                      const struct pv_sighting *peer);

/* Learns from a case that has all its peers. */
void pv_judge_hear(struct pv_judge *judge, const struct pv_case *heard);

struct pv_ruling pv_judge_decide(struct pv_judge *judge, const struct pv_case *heard);

void pv_judge_release(struct pv_judge *judge);
