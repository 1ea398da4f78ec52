/* The display options (-F, --nolineno, --full-filenames, -t, -s): how frames are captioned and
 * stacks grouped in an output. */
#pragma once

#include <stdbool.h>

#include "profile/model/profile.h"

enum pv_lines {
    PV_LINES_EXACT,    /* the line being run */
    PV_LINES_FUNCTION, /* the function's first line (-F) */
    PV_LINES_NONE,     /* --nolineno */
};

struct pv_view {
    enum pv_lines lines;
    bool full_filenames;
    bool folds_threads; /* in a dump, those with the same stack are shown once */
    bool threads;       /* each stack starts with its thread (-t) */
    bool processes;     /* and before that with its process and that one's ancestors (-s) */
    bool tasks;         /* a dump lists them, even if there are none */
    bool is_merged;     /* a dump is of several hosts, so a pid alone says little */
    bool is_strict;     /* for py-spy's parsers: each frame has a place, and a trace only frames */
};

/* The line to show for a frame, or 0 for none. */
int32_t pv_view_line(const struct pv_view *view, const struct pv_frame *frame);

/* Where to say that a frame is: its source file's label (profile/model/file_labels.h), else its
 * library's base name, else "", which a strict view has as "?". That view has py-spy's short names,
 * also where they are alike. */
const char *pv_view_place(const struct pv_view *view, const struct pv_profile *profile,
                          const struct pv_frame *frame);
