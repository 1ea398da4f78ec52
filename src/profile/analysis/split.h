/* Counts samples by category of time: each language, native, kernel, and each kind of wait. */
#pragma once

#include "profile/analysis/idle.h"

/* Suspended tasks are left out, as they take no thread's time. */
struct pv_split {
    uint64_t counts[PV_CATEGORY_COUNT];
    uint64_t total;
    uint64_t rough; /* those with PV_SAMPLE_ROUGH */
};

/* The categories' names in --stats. They are released, so they never change. */
extern const char *const pv_split_keys[PV_CATEGORY_COUNT];

/* So are idle samples, unless `idle` is NULL. */
struct pv_split pv_split_of(const struct pv_profile *profile, const struct pv_idle *idle);

/* False if no sample has a category, as in a profile that another tool made. */
static inline bool pv_split_is_known(const struct pv_split *split)
{
    return split->counts[PV_CATEGORY_UNKNOWN] < split->total;
}
