/* For `dump --locals`: walks a stack's list of local variables frame by frame. */
#pragma once

#include "profile/model/profile.h"

/* Only `left` need be set. */
struct pv_locals_walk {
    struct pv_locals left;
    uint32_t frame;
};

/* Takes each frame in turn, leaf first. The result's `frames` is 0 if it has none that were read.
 */
static inline struct pv_locals pv_locals_next(struct pv_locals_walk *walk,
                                              const struct pv_profile *profile,
                                              const struct pv_frame *frame)
{
    struct pv_locals own = {.first = walk->left.first};
    if (frame->kind != PV_FRAME_PYTHON || walk->frame >= walk->left.frames)
        return own;
    while (own.count < walk->left.count &&
           profile->locals.items[own.first + own.count].frame == walk->frame)
        own.count++;
    own.frames = 1;
    walk->left.first += own.count;
    walk->left.count -= own.count;
    walk->frame++;
    return own;
}
