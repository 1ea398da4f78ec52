/* Sees a launched program to its end once sampling is over, and tells the user what becomes of it.
 */
#pragma once

#include "recorder/launch/launch.h"

#define PV_DEFAULT_KILL_AFTER (30 * PV_SECOND)

enum pv_ending_cause {
    PV_ENDING_NONE, /* the program is left to end by itself, or by a signal that was passed on */
    PV_ENDING_QUIT, /* SIGTERM, as nobody process_map any more */
    PV_ENDING_DURATION, /* SIGTERM, and then SIGKILL */
};

struct pv_ending {
    struct pv_launch *launch;
    enum pv_ending_cause cause;
    int64_t due;        /* when the cause takes effect, on the monotonic clock */
    int64_t kill_after; /* nanoseconds */
    bool had_exited;    /* the program, before it was asked to */
    bool was_remarked;
};

/* Sends SIGTERM if that is due. Waits only for a moment, so that the last words of a program that
 * ends at once come before pitviper's. */
void pv_ending_begin(struct pv_ending *ending);

/* A sentence for the summary if the program has been sent SIGTERM, or NULL. If it is not asked for,
 * it is logged. */
const char *pv_ending_remark(struct pv_ending *ending);

/* Waits for as long as the program takes, and names the descendants that it leaves. Returns its
 * status, or 0 if it was pitviper that ended it. `failure`, unless NULL, is told before a wait. */
int pv_ending_finish(struct pv_ending *ending, const struct pv_error *failure);
