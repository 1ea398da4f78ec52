/* One tick of the pipeline, for `dump`. */
#pragma once

#include "recorder/sampler.h"

/* Adds one sample for each thread to a profile that keeps its timeline. Fails if the process cannot
 * be read or has no runtime. */
PV_MUST_CHECK struct pv_error *pv_moment_take(pid_t pid, const struct pv_sampler_options *options,
                                              struct pv_profile *profile);
