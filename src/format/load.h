/* Reads files of any format that has a reader, filters them, and merges them into one profile. */
#pragma once

#include "base/error.h"
#include "profile/transform/filter.h"

/* `paths` ends with NULL, and "-" is standard input. `filter` may be NULL. `profile` is newly
 * initialised, and its detail says what to keep: below a timeline, memory grows only with what is
 * distinct. It may get more threads than its detail asks for.
 *
 * Inputs are laid end to end in time (profile/transform/sum.h). Afterwards the timeline holds every
 * sample or, if some input has no times, none. The run's rate may be 0 and its mode
 * PV_MODE_UNKNOWN. A recording that was cut short is no failure: it is noted, and counted among the
 * losses. */
PV_MUST_CHECK struct pv_error *pv_load(char *const *paths, const struct pv_filter *filter,
                                       struct pv_profile *profile);
