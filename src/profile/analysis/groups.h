/* For `dump --group`: groups the threads that have the same stack. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"

struct pv_group {
    const struct pv_timeline_row *samples; /* in the order of the dump */
    size_t count;
};

struct pv_groups {
    const struct pv_profile *profile;
    PV_ARRAY(struct pv_group) list; /* the largest first */
    struct pv_timeline_row *samples;
    PV_ARRAY(int32_t) pids; /* of all the processes, in ascending order */
};

/* The profile is a dump's, and must outlive the groups. */
void pv_groups_init(struct pv_groups *groups, const struct pv_profile *profile);
void pv_groups_release(struct pv_groups *groups);

/* Appends such words as "63 threads in every process but 4127". */
void pv_groups_describe(const struct pv_groups *groups, const struct pv_group *group,
                        struct pv_text *text);
