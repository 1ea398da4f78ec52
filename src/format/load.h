/* Reads files of any format that has a reader, filters them, and merges them into one profile. */
#pragma once

#include "format/reader.h"
#include "profile/transform/sum.h"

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

/* Its steps, for folder/folder.h. The first picks a reader and runs it. The second fails if the
 * file cannot serve the filter's mode. The third completes the whole, once all parts are added. */
PV_MUST_CHECK struct pv_error *pv_load_read(struct pv_reading *reading);
PV_MUST_CHECK struct pv_error *pv_load_check_mode(const struct pv_filter *filter,
                                                  const struct pv_reading *reading);
PV_MUST_CHECK struct pv_error *pv_load_finish(struct pv_sum *sum, const struct pv_filter *filter,
                                              char *const *paths);
