/* Names a runtime's frames, and remembers the answers so that a warm lookup is one probe. */
#pragma once

#include "profile/model/profile.h"
#include "runtime/frames.h"

/* All zeros is empty. */
struct pv_frame_names {
    struct pv_map frames;      /* by the code's identity and the position in it */
    struct pv_map short_files; /* by the full name's id */
    bool unqualifies;          /* "Class.method" is named "method" */
};

enum pv_frame_kind pv_frame_kind_of(enum pv_language language);

/* Whether such frames are those of a runtime that has `frames`. */
bool pv_frame_kind_is_interpreted(enum pv_frame_kind kind);

/* False if the runtime no longer knows the code. */
bool pv_frame_names_find(struct pv_frame_names *names, struct pv_profile *profile,
                         struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                         pv_frame_id *id);

void pv_frame_names_release(struct pv_frame_names *names);
