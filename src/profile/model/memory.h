/* What --memory has found out about a process, besides its resident size (resident.h) and the
 * values of its samples (values.h). */
#pragma once

#include "base/array.h"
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

/* A process's growth so far. Its samples are no part of the profile, as later ones replace them,
 * but a recording has them in case it is cut short. */
struct pv_interim_growth {
    uint64_t edition; /* rises with each change */
    PV_ARRAY(struct pv_sample) samples;
};

/* Of all processes together. */
#define PV_MOST_INTERIM_SAMPLES (1 << 20)

/* By the index of a process's summary, though it may be shorter. All zeros is empty. */
struct pv_interim_table {
    PV_ARRAY(struct pv_interim_growth) list;
    size_t sample_count;
};

/* Empties an entry. Samples are then added to it by the next, which is false past the limit. */
void pv_interim_clear(struct pv_interim_table *table, size_t index);
bool pv_interim_add(struct pv_interim_table *table, size_t index, const struct pv_sample *sample);

void pv_interim_table_release(struct pv_interim_table *table);

/* No sum of so many from a file overflows. */
#define PV_LARGEST_TYPE_GROWTH (INT64_C(1) << 48)
