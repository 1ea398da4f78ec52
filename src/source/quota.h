/* The source that notices when a CPU quota throttles a target: that of its cgroup, or of an
 * ancestor of that. Of several, it reports the one that has run out most often. */
#pragma once

#include "source/source.h"

struct pv_source *pv_quota_source_new(const struct pv_source_options *options);
