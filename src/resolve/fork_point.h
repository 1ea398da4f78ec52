/* Finds the function in which a sampled parent forked a process, for profile/transform/forks.h.
 *
 * The fork itself is never seen. So it is taken to be the innermost function that calls fork() in
 * the first stack of the child's main thread. */
#pragma once

#include "resolve/stack/frame_names.h"
#include "source/capture.h"

/* All zeros is empty. */
struct pv_fork_points {
    struct pv_map forks; /* by a code's identity: 1 + whether it calls fork() */
};

/* For a process that has not called exec since its fork.
 * Sets the process's `forked_in` if it can. False if this capture cannot tell, but a later may. */
bool pv_fork_points_find(struct pv_fork_points *points, struct pv_frame_names *names,
                         struct pv_profile *profile, pv_process_id process,
                         const struct pv_capture *capture);

void pv_fork_points_release(struct pv_fork_points *points);
