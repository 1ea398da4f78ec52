/* The sentences that go with the hottest lines, worded once for every view. Each call appends one,
 * or nothing if there is nothing to say. The text is not escaped. */
#pragma once

#include "base/text.h"
#include "profile/analysis/hot_lines.h"
#include "profile/view/view.h"

/* How many samples were idle, and where most of them were. */
void pv_notes_idle(const struct pv_hot_lines *hot, const struct pv_view *view,
                   struct pv_text *text);

/* That --my-code would help, or that it matched nothing. */
void pv_notes_my_code(const struct pv_hot_lines *hot, struct pv_text *text);

/* How many samples have native frames that were inferred. */
void pv_notes_joined(const struct pv_profile *profile, struct pv_text *text);

/* That a CPU quota throttled the program. */
void pv_notes_quota(const struct pv_run *run, struct pv_text *text);

/* Not a sentence: "name (file:line)", whatever the view says of lines. */
void pv_notes_line(const struct pv_profile *profile, const struct pv_view *view, pv_frame_id id,
                   struct pv_text *text);
