/* The words for the waiting lines, the same in every view. Each call appends text that is not
 * escaped, or nothing if there is nothing to say. */
#pragma once

#include "base/text.h"
#include "profile/analysis/waits.h"

/* A line whose waits last less than this many ticks on average may have had some that no tick fell
 * into, so its count is an estimate. web/report/waits.js has the same number. */
#define PV_WAIT_NOTES_EXACT_TICKS 5

/* What it waited for, such as "for the GIL". A count of its waits is said instead, if it has one.
 */
const char *pv_wait_notes_cause(const struct pv_waiting_line *line);

/* Such as "ended by refresh (app.py:15)". */
void pv_wait_notes_ender(const struct pv_waits *waits, const struct pv_view *view,
                         const struct pv_ender *ender, struct pv_text *text);

/* A sentence on what the profile lacks for this view. */
void pv_wait_notes_missing(const struct pv_waits *waits, struct pv_text *text);
