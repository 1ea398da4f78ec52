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

struct pv_series {
    const struct pv_profile *profile;
    struct pv_intern labels;
    /* Indexes of the profile's totals: by series and then by stack, the same each time. */
    PV_ARRAY(uint32_t) totals;
};

/* What one request carries: some totals of one series. */
struct pv_batch {
    const struct pv_profile *profile;
    const struct pv_series_labels *labels;
    const uint32_t *totals; /* indexes of the profile's */
    size_t count;
    bool ends_series;
    uint64_t part; /* how many of its series came before it */
};

/* Merges the profile's totals by series, whose id takes the place of `thread`. So the profile is of
 * no other use afterwards, and must outlive the series. */
void pv_series_init(struct pv_series *series, struct pv_profile *profile);
void pv_series_release(struct pv_series *series);

/* From the total at `first`, up to `most` or the end of its series. */
struct pv_batch pv_series_batch(const struct pv_series *series, size_t first, size_t most);

/* When its profile is said to start, in nanoseconds since the epoch. */
int64_t pv_batch_time(const struct pv_batch *batch);
