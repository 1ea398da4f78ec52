/* Stand-in targets for programs that had ended or called exec before their samples were read.
 *
 * Such a program is known only by the pid and name in its samples. These come close together, so a
 * cache of the latest programs lets them share one target, and so one entry in the profile. */
#pragma once

#include "source/target.h"

struct pv_exited_program {
    pid_t pid;
    int64_t sampled_at;
    struct pv_target *target;
};

/* All zeros is empty, and so is one that has been released. */
struct pv_exited {
    PV_ARRAY(struct pv_exited_program) programs;
};

/* For a sample taken at `time`. The cache owns the target, which is valid until the next call. */
struct pv_target *pv_exited_target(struct pv_exited *exited, struct pv_target_context *context,
                                   pid_t pid, const char *name, int64_t time);

void pv_exited_release(struct pv_exited *exited);
