/* One line on standard error that shows the progress of a recording, or of other long work.
 * It is drawn only on a terminal, and only while pitviper is in that terminal's foreground. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"

/* All zeros draws nothing. */
struct pv_progress {
    bool is_on;
    bool is_drawn;
    int64_t planned_duration;
    int64_t next_draw; /* as a duration of the run */
};

/* A planned duration of 0 is unlimited. */
void pv_progress_begin(struct pv_progress *progress, int64_t planned_duration_ns);

/* Meant for every tick: it paces itself by `run->duration`, with no system call between draws. */
void pv_progress_update(struct pv_progress *progress, const struct pv_run *run);

/* For other work, which has gone on for `duration`: whether to draw now. The line is ASCII. */
bool pv_progress_is_due(struct pv_progress *progress, int64_t duration);
void pv_progress_add_bar(struct pv_text *line, double share);
void pv_progress_draw(struct pv_progress *progress, struct pv_text *line);

/* Erases the line and turns it off. */
void pv_progress_release(struct pv_progress *progress);
