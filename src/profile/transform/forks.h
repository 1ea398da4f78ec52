/* A forked worker has a copy of the frames that its parent had at the fork, and never returns to
 * them. This replaces them with one marker, so that the worker's time is not theirs.
 *
 * The libraries that fork workers are known by their frames, in a file of any format. For any other
 * fork it takes the process's `forked_in`. */
#pragma once

#include "profile/model/profile.h"

#define PV_FORKED_MARKER "[forked]"

struct pv_forks_stack;

/* Set `profile`, and leave the rest zero. */
struct pv_forks {
    struct pv_profile *profile;
    PV_ARRAY(uint8_t) roles;                /* by frame */
    bool has_child;                         /* among those frames, or the processes */
    PV_ARRAY(struct pv_forks_stack) stacks; /* by id */
    PV_ARRAY(pv_frame_id) path;             /* scratch space */
};

/* Rewrites the totals that the profile has now. The timeline is left as it is. */
void pv_forks_cut(struct pv_forks *forks);
void pv_forks_release(struct pv_forks *forks);
