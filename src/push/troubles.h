/* Logs each kind of failure to upload once, when it begins, and says when all have ended. One
 * series may fail for days while the others pass. */
#pragma once

#include "base/map.h"
#include "push/client.h"

/* All zeros is none. */
struct pv_troubles {
    struct pv_map logged; /* by a hash of the kind */
    int64_t logged_at;
    bool had_any, had_success; /* in this round of requests */
};

/* Is given every answer. */
void pv_troubles_note(struct pv_troubles *troubles, const char *receiver, const char *service,
                      const struct pv_answer *answer);

/* `has_failures` says whether a request that has failed still waits. */
void pv_troubles_end_round(struct pv_troubles *troubles, const char *receiver, bool has_failures);

void pv_troubles_release(struct pv_troubles *troubles);
