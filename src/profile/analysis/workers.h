/* Workers are native threads without Python frames, such as those of an OpenMP or BLAS pool. The
 * resolver charges their samples to the Python call that caused the work. These are the marker
 * frames that it uses, and the counts of what it did and did not charge. */
#pragma once

#include "profile/model/profile.h"

/* The first two go on with a name and ']'. */
#define PV_NATIVE_THREAD_MARKER "[native thread: "
#define PV_WORKER_MARKER "[worker: "
#define PV_SPINNING_MARKER "[spinning]"

/* Samples of threads that were active and had no Python frames of their own. */
struct pv_worker_counts {
    uint64_t charged, left;
    uint64_t left_spinning; /* of those left */
};

struct pv_worker_counts pv_workers_count(const struct pv_profile *profile);
