/* Picks the slow calls from the long runs.
 *
 * One slow call makes its callers slow too, and may consist of callees that look slow. Of such a
 * chain it names one function: the user's if there is one, and of those the one in which the call
 * left the usual way. */
#pragma once

#include "profile/analysis/episodes/runs.h"

/* Drops the least promising of the long runs if there are too many. */
void pv_slow_calls_make_room(struct pv_runs *runs);

/* Adds the slow calls to the profile. */
void pv_slow_calls_finish(struct pv_runs *runs);
