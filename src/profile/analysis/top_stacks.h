/* The stacks that are to blame for something, the worst first. */
#pragma once

#include "profile/view/captions.h"

enum pv_blame {
    PV_BLAME_GIL,    /* samples that held the GIL while another thread waited for it */
    PV_BLAME_GROWTH, /* KiB by which resident size rose */
};

/* A stack ends at its innermost Python frame, if it has one. Those that then read alike are one. */
struct pv_culprit {
    const pv_label_id *path; /* root first, with the processes and thread if the view shows them */
    size_t depth;
    uint64_t weight;
};

struct pv_culprits {
    PV_ARRAY(struct pv_culprit) ranked;
    uint64_t weight;        /* of all */
    struct pv_intern paths; /* owns them */
};

/* Of the profile and under the view that `labels` has. */
void pv_culprits_init(struct pv_culprits *culprits, struct pv_labels *labels, enum pv_blame blame);
void pv_culprits_release(struct pv_culprits *culprits);
