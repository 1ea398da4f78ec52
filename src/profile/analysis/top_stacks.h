/* The stacks that are to blame for something, the worst first. */
#pragma once

#include "profile/view/captions.h"

enum pv_blame {
    PV_BLAME_GIL,    /* samples that held the GIL while another thread waited for it */
    PV_BLAME_GROWTH, /* KiB by which resident size rose */
};

/* A stack ends at its innermost Python frame, if it has one. Those that then read alike are one. */
struct pv_top_stack {
    const pv_caption_id
        *path; /* root first, with the processes and thread if the view shows them */
    size_t depth;
    uint64_t weight;
};

struct pv_top_stacks {
    PV_ARRAY(struct pv_top_stack) ranked;
    uint64_t weight;        /* of all */
    struct pv_intern paths; /* owns them */
};

/* Of the profile and under the view that `captions` has. */
void pv_top_stacks_init(struct pv_top_stacks *top_stacks, struct pv_captions *captions,
                        enum pv_blame blame);
void pv_top_stacks_release(struct pv_top_stacks *top_stacks);
