/* For `dump`: reads every thread of some processes, or of a core file, once. */
#pragma once

#include "sampler/sampler.h"

/* Adds one sample for each thread to a profile that keeps its timeline. Fails if none of the
 * processes can be read and has a runtime. Any others that cannot are logged, and counted in
 * `*failures`. */
PV_MUST_CHECK struct pv_error *pv_dump_take(const pid_t *pids, size_t count,
                                            const struct pv_sampler_options *options,
                                            struct pv_profile *profile, size_t *failures);

/* The same from a core file, whose process's files lie under the directory `root`. */
PV_MUST_CHECK struct pv_error *pv_dump_take_core(const char *path, const char *root,
                                                 const struct pv_sampler_options *options,
                                                 struct pv_profile *profile);
