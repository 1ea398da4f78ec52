/* Turns the locations of a pprof message into frames, each when it is first met. */
#pragma once

#include "format/pprof/index.h"

struct pv_pprof_span {
    uint32_t first, count;
};

/* Set `index`, and leave the rest zero. */
struct pv_pprof_frames {
    struct pv_pprof_index *index;
    struct pv_pprof_span *spans;  /* by location: its frames, or none yet */
    PV_ARRAY(pv_frame_id) frames; /* those of one location lie together, leaf first */
    PV_ARRAY(pv_frame_id) path;   /* of the sample at hand, leaf first */
};

/* Adds a list of location ids to the path. */
PV_MUST_CHECK struct pv_error *pv_pprof_frames_add(struct pv_pprof_frames *frames,
                                                   struct pv_cursor list);

/* Makes a stack of the path, and empties it. */
pv_stack_id pv_pprof_frames_take_stack(struct pv_pprof_frames *frames);

void pv_pprof_frames_release(struct pv_pprof_frames *frames);
