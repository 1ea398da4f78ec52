/* Reads the `frames` and `tasks` of JSON dumps into a profile. */
#pragma once

#include "base/cursor.h"
#include "profile/model/profile.h"

struct pv_read_stack {
    pv_stack_id id;
    struct pv_locals locals;
};

/* Only `profile` need be set. */
struct pv_dumped_stacks {
    struct pv_profile *profile;
    /* Most ranks have the same stacks, so each text is read only once. */
    PV_ARRAY(struct pv_read_stack) known;
    struct pv_map by_hash; /* 1 + an index of those */
    struct pv_map frames_by_hash;
    struct pv_intern places;
    PV_ARRAY(pv_frame_id) by_place; /* the first frame that was there */
    PV_ARRAY(pv_frame_id) frames;
};

/* False unless it is an array of frames, and within the limit on depth. */
bool pv_dumped_stacks_read(struct pv_dumped_stacks *reader, struct pv_cursor frames,
                           struct pv_read_stack *stack);

/* A task whose frames cannot be read gets [unreadable]. */
void pv_dumped_stacks_add_tasks(struct pv_dumped_stacks *reader, struct pv_cursor tasks,
                                pv_thread_id thread);

void pv_dumped_stacks_release(struct pv_dumped_stacks *reader);
