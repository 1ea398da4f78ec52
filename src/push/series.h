/* Sorts a profile's samples into series: one for each set of processes that have the same labels.
 *
 * Receivers index every distinct set of labels, and limit how many there may be. So pids and
 * threads, which come and go, are no labels. */
#pragma once

#include "profile/model/profile.h"

/* The first ones are the tags. */
enum pv_series_label {
    PV_SERIES_HOST = PV_TAG_COUNT,
    PV_SERIES_SERVICE, /* never empty */
    PV_SERIES_LABEL_COUNT,
};

struct pv_series_labels {
    pv_string_id values[PV_SERIES_LABEL_COUNT];
};

struct pv_series_range {
    uint32_t first, count; /* among the sorted totals */
    uint32_t labels;
};

struct pv_series {
    const struct pv_profile *profile;
    struct pv_intern labels;
    /* Indexes of the profile's totals: by series and then by stack. Checkpoints count on this
     * order, so for one file it is the same in every release. */
    PV_ARRAY(uint32_t) totals;
    PV_ARRAY(struct pv_series_range) ranges; /* one for each series that has any */
};

/* What has been sent of a series. Checkpoints hold it, so it never changes. */
struct pv_series_progress {
    uint32_t totals, parts;
};

/* What one request carries: some totals of one series. */
struct pv_batch {
    const struct pv_profile *profile;
    const struct pv_series_labels *labels;
    const uint32_t *totals; /* indexes of the profile's */
    size_t count;
    uint64_t part; /* how many of its series came before it */
};

/* Merges the profile's totals by series, whose id takes the place of `thread`. So the profile is of
 * no other use afterwards, and must outlive the series. */
void pv_series_init(struct pv_series *series, struct pv_profile *profile);
void pv_series_release(struct pv_series *series);

/* A hash of a series' labels, which is the same in every profile. */
uint64_t pv_series_key(const struct pv_series *series, uint32_t index);

/* All that is left of a series, which must be something. The caller may lower `count`. */
struct pv_batch pv_series_rest(const struct pv_series *series, uint32_t index,
                               struct pv_series_progress progress);

/* When its profile is said to start, in nanoseconds since the epoch. */
int64_t pv_batch_time(const struct pv_batch *batch);
