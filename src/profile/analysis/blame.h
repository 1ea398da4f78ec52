/* Says which frame of a stack a sample is charged to: the one that the user can do most about.
 *
 * That is the innermost frame of the highest rank, so a line of the user's code includes the
 * libraries that it calls. A lambda or a comprehension yields to a caller on the same line. */
#pragma once

#include "profile/model/profile.h"

enum pv_blame_rank {
    PV_BLAME_MARKER,
    PV_BLAME_NATIVE,      /* or the kernel */
    PV_BLAME_NATIVE_LINE, /* the same, with a line of source */
    PV_BLAME_STANDARD,    /* also generated code and launchers, which have no line to edit */
    PV_BLAME_PACKAGE,
    PV_BLAME_MY_CODE,
};

struct pv_blame_frame {
    /* Counts up from 0, and is shared by all frames on one line of one file. Without a line number,
     * it stands for the function. */
    uint32_t line;
    enum pv_blame_rank rank;
};

/* Set `profile`, and leave the rest zero. */
struct pv_blame {
    const struct pv_profile *profile;
    PV_ARRAY(struct pv_blame_frame) frames; /* by id */
    PV_ARRAY(pv_frame_id) charged;          /* by stack; that of stack 0 means nothing */
    struct pv_intern lines;
};

/* Catches up with the frames and stacks that the profile has gained. */
void pv_blame_update(struct pv_blame *blame);
void pv_blame_release(struct pv_blame *blame);

enum pv_blame_rank pv_blame_rank_of(const struct pv_profile *profile, const struct pv_frame *frame);
