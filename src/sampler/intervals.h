/* Cuts an endless run into profiles, each of which starts where the last one ended. */
#pragma once

#include "sampler/sampler.h"

/* The members down to `context` are the caller's to set. */
struct pv_intervals {
    int64_t length;                                        /* nanoseconds */
    struct pv_profile *(*open)(void *context);             /* gives an empty profile, */
    void (*close)(void *context, struct pv_profile *done); /* and takes the one before it */
    void *context;

    int64_t due;      /* the end of this interval */
    int64_t next_try; /* at a cut, which is put off while names are being read */
};

void pv_intervals_start(struct pv_intervals *intervals, int64_t start);

/* After a step at `now`, with the profile's run up to date. Returns whether it has made a cut. */
bool pv_intervals_advance(struct pv_intervals *intervals, struct pv_sampler *sampler, int64_t now);
