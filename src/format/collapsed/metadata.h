/* Parses what a collapsed-stacks file holds besides frames: the header comments of gProfiler and
 * Austin, and the process and thread at the start of a line, which each profiler spells in its
 * own way. */
#pragma once

#include "base/error.h"
#include "format/frame_text.h"
#include "profile/model/dedup.h"

/* Set `dedup.profile`, and leave the rest zero. */
struct pv_collapsed_metadata {
    struct pv_dedup dedup;
    enum pv_frame_dialect dialect;                    /* as the comments tell */
    bool has_index, has_container;                    /* gProfiler's columns */
    uint64_t interval;                                /* Austin's, in microseconds */
    uint64_t samples;                                 /* that pitviper's agent says follow */
    PV_ARRAY(struct pv_profile_process) applications; /* what it says of each, by index */
};

void pv_collapsed_metadata_release(struct pv_collapsed_metadata *metadata);

/* Whose a stack is. */
struct pv_collapsed_owner {
    pv_thread_id thread;
    enum pv_frame_dialect dialect;
    bool shows_thread, shows_process; /* as frames of a flame graph */
};

/* `text` follows the '#'. Fails if it says that the file's values are not samples or time. */
PV_MUST_CHECK struct pv_error *pv_collapsed_metadata_comment(struct pv_collapsed_metadata *metadata,
                                                             struct pv_cursor text);

/* Moves `stack` on to its first frame. */
struct pv_collapsed_owner pv_collapsed_metadata_take(struct pv_collapsed_metadata *metadata,
                                                     struct pv_cursor *stack);
