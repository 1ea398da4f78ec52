/* Holds samples, in order, while their native names are read, so that sampling need not wait. */
#pragma once

#include "resolve/stack/merge.h"

struct pv_waiting_sample {
    struct pv_sample sample;
    struct pv_unresolved *unresolved; /* gives it its stack; NULL if it has one */
    /* Its place among the profile's ongoing waits, or 0. It opens that wait, or else closes it. */
    uint32_t ongoing;
    bool opens;
};

struct pv_sample_backlog {
    struct pv_merger merger;
    PV_ARRAY(struct pv_waiting_sample) waiting;
    size_t first;  /* those before it are in the profile */
    size_t weight; /* of what waits, in frames */
    int64_t next_try;
};

/* Adds the sample to the profile, now or later. Its `unresolved`, unless NULL, is a kept one. */
void pv_sample_backlog_add(struct pv_sample_backlog *backlog,
                           const struct pv_waiting_sample *waiting);

/* Merges a kept unresolved stack, unless that was done. Returns false as pv_merge() does. */
bool pv_sample_backlog_merge(struct pv_sample_backlog *backlog, struct pv_unresolved *unresolved,
                             bool is_final);

/* Adds what gets its names within `patience`. Returns whether that was all. */
bool pv_sample_backlog_settle(struct pv_sample_backlog *backlog, int64_t patience);

/* Adds all that waits. Addresses whose names take longer than `patience` stay unnamed. */
void pv_sample_backlog_flush(struct pv_sample_backlog *backlog, int64_t patience);

void pv_sample_backlog_release(struct pv_sample_backlog *backlog);
