/* What watchpoints have shown of single addresses: who wrote to each first, and who last.
 *
 * A watch ends when its address has gone quiet, which may be too early. So each address is read
 * again, ever more seldom, and no longer speaks for its last writer once it has changed. */
#pragma once

#include "source/memory/report.h"
#include "source/memory/writes.h"

enum pv_observed_verdict {
    PV_VERDICT_NONE,     /* nothing can be said of who has it */
    PV_VERDICT_KEPT,     /* by its last writer */
    PV_VERDICT_CHANGING, /* it never went quiet, or has changed since */
};

struct pv_observation {
    pv_address address;
    pv_taker first, last;
    int64_t first_time, last_time;
    enum pv_observed_verdict verdict;
    bool is_watched; /* still */
    struct pv_words words;
    int64_t silence; /* the CPU time for which it had been quiet when its watch ended */
    int64_t ended_at, next_check;
};

/* All zeros is closed. */
struct pv_observations {
    bool is_open;
    int memory; /* /proc/PID/mem, whose reads unshare no page */
    uint64_t hang_key;
    PV_ARRAY(struct pv_observation) list; /* in order of address */
    size_t next_checked;
};

PV_MUST_CHECK struct pv_error *pv_observations_open(struct pv_observations *observations,
                                                    struct pv_process *process);
void pv_observations_release(struct pv_observations *observations);

/* Adds it, or replaces the one at its address. */
void pv_observations_put(struct pv_observations *observations,
                         const struct pv_observation *observation);

/* The index of the first that is at or above the address. */
size_t pv_observations_index(const struct pv_observations *observations, pv_address address);

bool pv_observations_read(const struct pv_observations *observations, pv_address address,
                          struct pv_words *words);

/* Checks some of those that are due. If one has changed soon after its watch ended, gives the
 * silence that was too short; else 0. */
int64_t pv_observations_check(struct pv_observations *observations, int64_t now);
void pv_observations_check_all(struct pv_observations *observations);
