/* For `dump --group`: groups the threads that have the same stack. */
#pragma once

#include "base/text.h"
#include "profile/view/view.h"

struct pv_group {
    const struct pv_timeline_row *samples; /* in the order of the dump */
    size_t count;
};

struct pv_groups {
    const struct pv_profile *profile;
    PV_ARRAY(struct pv_group) list; /* the largest first */
    struct pv_timeline_row *samples;
    PV_ARRAY(pv_process_id) processes; /* that have samples */
    bool has_ranks;
};

/* The profile is a dump's, and must outlive the groups. */
void pv_groups_init(struct pv_groups *groups, const struct pv_profile *profile);
void pv_groups_release(struct pv_groups *groups);

/* Appends such words as "63 threads in ranks 0-1,3-63" or "63 threads in every process but 4127".
 * They are not escaped. The time that it takes follows the size of the group. */
void pv_groups_describe(const struct pv_groups *groups, const struct pv_group *group,
                        const struct pv_view *view, struct pv_text *text);
