/* A list of samples with their times, packed: most weigh 1 and have no values, labels, link or
 * request, and take 24 bytes. The others take 112 bytes more. */
#pragma once

#include "base/array.h"
#include "profile/model/sample.h"

/* What every sample has. pv_timeline_get() gives the rest. Rows may be sorted. */
struct pv_timeline_row {
    int64_t time;
    pv_thread_id thread;
    pv_stack_id stack;
    uint16_t state;
    uint8_t category, continuity;
    uint32_t extra; /* 1 + an index of `extras`, or 0 for a plain sample */
};

/* All zeros is empty. Setting `count` to 0 empties it, and keeps its memory. */
struct pv_timeline {
    struct pv_timeline_row *items;
    size_t count, capacity;
    PV_ARRAY(struct pv_sample) extras; /* where a row has a member too, the row's counts */
};

void pv_timeline_add(struct pv_timeline *timeline, const struct pv_sample *sample);
struct pv_sample pv_timeline_get(const struct pv_timeline *timeline,
                                 const struct pv_timeline_row *row);
/* Replaces a row by what pv_timeline_get() gave of it, with any change of time, state or ids. */
void pv_timeline_set(struct pv_timeline *timeline, struct pv_timeline_row *row,
                     const struct pv_sample *sample);
void pv_timeline_release(struct pv_timeline *timeline);
