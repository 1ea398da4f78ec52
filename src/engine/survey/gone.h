/* Subjects for programs that had ended or called exec before their samples were read.
 *
 * Such a program is known only by the pid and name in its samples. These come close together, so a
 * cache of the latest programs lets them share one subject, and so one entry in the profile. */
#pragma once

#include "engine/subject.h"

struct pv_gone_program {
    pid_t pid;
    int64_t sampled_at;
    struct pv_subject *subject;
};

/* All zeros is empty, and so is one that has been released. */
struct pv_gone {
    PV_ARRAY(struct pv_gone_program) programs;
};

/* For a sample taken at `time`. The cache owns the subject, which is valid until the next call. */
struct pv_subject *pv_gone_subject(struct pv_gone *gone, pid_t pid, const char *name, int64_t time);

void pv_gone_release(struct pv_gone *gone);
