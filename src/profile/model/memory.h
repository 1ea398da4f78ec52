/* What --memory has found out about a process, besides its resident size (resident.h) and the
 * values of its samples (values.h). */
#pragma once

#include "profile/model/sample.h"

enum {
    PV_MOST_GROWN_TYPES = 12
};

/* Files hold the numbers, so they never change. */
enum pv_oom_kill {
    PV_OOM_KILL_NONE,
    PV_OOM_KILL_LIKELY,
    PV_OOM_KILL_CERTAIN,
};

/* By how much the objects of one type have changed. */
struct pv_grown_type {
    uint64_t name; /* a string's id */
    int64_t count;
    uint64_t bytes;
};

/* Compared bytewise, so it has no padding. */
struct pv_memory_summary {
    pv_process_id process;
    pv_string_id limitation; /* sentences on what is missing, and why; may be empty */
    uint16_t is_of_peak;     /* the growth is that up to the peak, as the program has ended */
    uint16_t kill;           /* enum pv_oom_kill */
    uint32_t type_count;
    uint64_t limit;       /* on its cgroup's memory, if it was killed; or 0 */
    int64_t counted_span; /* the time between the two counts of its objects; 0 without two */
    struct pv_grown_type types[PV_MOST_GROWN_TYPES]; /* most bytes first */
};

/* No sum of so many from a file overflows. */
#define PV_LARGEST_TYPE_GROWTH (INT64_C(1) << 48)
