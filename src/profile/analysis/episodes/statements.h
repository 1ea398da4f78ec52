/* What a profile's Python source says about the statement that a frame is at. Without that source,
 * or in any doubt, each answer is no.
 *
 * It splits statements by brackets, quotes and indentation, and parses no further. */
#pragma once

#include "profile/model/profile.h"

/* Set `profile`, and leave the rest zero. */
struct pv_statements {
    const struct pv_profile *profile;
    struct pv_map texts;   /* by file */
    struct pv_map answers; /* by what was asked: 1 + the answer */
    size_t source_count;   /* in `texts` */
    uint64_t scanned;      /* bytes */
};

/* Whether one call of the caller's function makes this call at most once: it is in no loop, and is
 * not made by native code such as map(). With `is_direct`, the second is taken for granted. */
bool pv_statements_call_once(struct pv_statements *statements, pv_frame_id caller,
                             pv_frame_id callee, bool is_direct);

/* Whether it calls an event loop's run_until_complete() or run_forever(). */
bool pv_statements_run_loop(struct pv_statements *statements, pv_frame_id frame);

/* Whether the frame's file imports gevent. */
bool pv_statements_import_gevent(struct pv_statements *statements, pv_frame_id frame);

void pv_statements_release(struct pv_statements *statements);
