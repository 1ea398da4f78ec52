/* The output directory: each interval's files under gProfiler's names, and links to the newest.
 *
 * A file appears whole or not at all. One agent at a time may use a directory. */
#pragma once

#include "agent/options.h"
#include "base/error.h"
#include "profile/model/profile.h"

struct pv_archive;

/* Creates the directory if need be, and refuses one that cannot be written. */
PV_MUST_CHECK struct pv_error *pv_archive_open(const struct pv_archive_options *options,
                                               struct pv_archive **archive);
void pv_archive_free(struct pv_archive *archive);
PV_DEFINE_AUTO_PTR(pv_archive)

/* A pv_consumer's `take`. Writes what it can, and deletes what is no longer to be kept. */
PV_MUST_CHECK struct pv_error *pv_archive_take(void *archive, const struct pv_profile *profile);
