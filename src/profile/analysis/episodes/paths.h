/* A stack's path: its frames of Python, Java or JavaScript. Native frames and markers come and go
 * within one call, so they are no part of it. */
#pragma once

#include "profile/analysis/blame.h"
#include "profile/analysis/episodes/landmarks.h"

enum {
    PV_DEEPEST_PATH = 512 /* later frames are left out, which bounds the work for a sample */
};

struct pv_path_function {
    uint8_t rank;     /* enum pv_blame_rank */
    uint8_t landmark; /* enum pv_landmark */
    bool is_in_paths; /* it is neither native nor a marker */
    bool is_loss;     /* a marker for frames that are missing */
};

/* Depths count from 1, and 0 is none. */
struct pv_call_path {
    pv_stack_id end;    /* the stack up to its path's last frame */
    pv_stack_id caller; /* the same for the frame before that */
    uint32_t function;  /* of the last frame */
    pv_stack_id
        charged; /* up to the frame that blame.h would choose within its callback or request */
    uint16_t depth;
    uint16_t callback; /* the depth at which an event loop's callback starts, or is about to */
    uint16_t handler;  /* that of the first PV_LANDMARK_HANDLER */
    bool has_loop : 1; /* one that polls on this very stack */
    bool has_gevent : 1, is_in_pool : 1, is_incomplete : 1;
};

/* Set `profile`, and leave the rest zero. */
struct pv_paths {
    const struct pv_profile *profile;
    PV_ARRAY(struct pv_call_path) by_stack;
    PV_ARRAY(uint32_t) frame_functions;
    PV_ARRAY(struct pv_path_function) functions;
    struct pv_intern function_keys;
};

/* Catches up with the frames and stacks that the profile has gained. */
void pv_paths_update(struct pv_paths *paths);
void pv_paths_release(struct pv_paths *paths);

static inline const struct pv_call_path *pv_paths_get(const struct pv_paths *paths,
                                                      pv_stack_id stack)
{
    return &paths->by_stack.items[stack];
}

/* These are of a stack's last frame. It has one. */
static inline pv_frame_id pv_paths_frame(const struct pv_paths *paths, pv_stack_id stack)
{
    return paths->profile->stacks.items[stack].frame;
}

static inline struct pv_path_function pv_paths_function(const struct pv_paths *paths,
                                                        pv_stack_id stack)
{
    return paths->functions.items[paths->frame_functions.items[pv_paths_frame(paths, stack)]];
}

/* The start of a stack that ends in its path's frame at `depth`, or in the last one. */
pv_stack_id pv_paths_cut(const struct pv_paths *paths, pv_stack_id stack, uint32_t depth);
