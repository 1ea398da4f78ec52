/* The children that could not be added to a tree. Each is tried again now and then, but is told
 * of and counted once. */
#pragma once

#include "base/error.h"
#include "profile/model/profile.h"

/* All zeros is none. */
struct pv_refusals {
    struct pv_map rounds; /* by pid: the last in which it was refused */
    uint64_t round;
    bool has_told_denial, has_told_shortage;
};

/* Whether it was refused in this round. */
bool pv_refusals_has(const struct pv_refusals *refusals, pid_t pid);

/* For a child that may not be read. */
void pv_refusals_add_denied(struct pv_refusals *refusals, pid_t pid, const struct pv_error *cause);

/* For one that there is no descriptor for. Its descendants are lost with it. */
void pv_refusals_add_crowded_out(struct pv_refusals *refusals, pid_t pid,
                                 const struct pv_error *cause, struct pv_run *run);

/* Begins a new round. A pid that was not refused in the last may be another process's by now. */
void pv_refusals_age(struct pv_refusals *refusals);

void pv_refusals_release(struct pv_refusals *refusals);
