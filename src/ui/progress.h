/* One line on standard error that shows a recording's progress.
 * It is drawn only on a terminal, and only while pitviper is in that terminal's foreground. */
#pragma once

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

/* Erases the line and turns it off. */
void pv_progress_release(struct pv_progress *progress);
