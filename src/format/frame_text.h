/* Parses a frame's text in collapsed stacks, such as "main (app.py:3)". Whether it is Python,
 * native or kernel code is guessed from its name and file. */
#pragma once

#include "base/cursor.h"
#include "profile/model/profile.h"

enum pv_frame_dialect {
    PV_DIALECT_PLAIN,     /* "name (file:line)", "name (library)", "name_[k]", or only a name */
    PV_DIALECT_GPROFILER, /* the same, but what has no suffix is native */
    PV_DIALECT_AUSTIN,    /* "file:name:line" */
    PV_DIALECT_CPYTHON,   /* the same, from profiling.sampling */
    PV_DIALECT_COUNT,
};

/* Any text is some frame. The caption of one that pitviper wrote is that text again. */
pv_frame_id pv_frame_text_parse(struct pv_profile *profile, struct pv_cursor text,
                                enum pv_frame_dialect dialect);

/* Adds a part of a collapsed stack to the profile's strings, with `\x3b` as `;` again. */
pv_string_id pv_frame_text_string(struct pv_profile *profile, struct pv_cursor text);

/* Takes " (PLACE)" off the end of the text, and gives PLACE, or nothing. */
struct pv_cursor pv_frame_text_take_place(struct pv_cursor *text);

/* Adds a frame of which only the name, the line and, as its `file`, the place are known. */
pv_frame_id pv_frame_text_add_guessing(struct pv_profile *profile, struct pv_frame frame);

/* `place` is a source file, a library, or empty. What is not known to be else is Python. */
enum pv_frame_kind pv_frame_text_guess_kind(const char *name, const char *place);
