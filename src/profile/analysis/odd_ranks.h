/* For `dump --merge`: finds the ranks that are not where the others are, or are missing. */
#pragma once

#include "profile/model/profile.h"
#include "profile/view/number_set.h"

struct pv_odd_ranks {
    struct pv_number_set present;
    struct pv_number_set odd;
    struct pv_number_set missing;  /* below the highest that is present */
    struct pv_number_set repeated; /* several processes have it, and none from another of them */
    bool is_tied; /* they differ, but their stacks are all as common as each other */
};

/* The profile is a dump's. */
void pv_odd_ranks_init(struct pv_odd_ranks *ranks, const struct pv_profile *profile);
void pv_odd_ranks_release(struct pv_odd_ranks *ranks);

/* Appends a line for each finding, or nothing if the dump has no ranks. */
void pv_odd_ranks_describe(const struct pv_odd_ranks *ranks, struct pv_text *text);
