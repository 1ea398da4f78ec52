/* Reads a process's resident size at each tick, and lays its rises to samples.
 *
 * Memory becomes resident by page faults, so a rise goes to the next samples of active threads that
 * have had some. One that no sample claims soon is counted as lost. */
#pragma once

#include "profile/model/profile.h"
#include "source/capture.h"

/* What is kept for each process. All zeros is the start. */
struct pv_growth_notes {
    uint64_t tick;      /* that of the last reading */
    uint64_t bytes;     /* at that reading */
    uint64_t unclaimed; /* bytes */
    int64_t rose_at;
    /* The thread that was last seen to fault, and when one before it was. */
    pid_t faulter;
    int64_t faulted_at, rival_faulted_at;
    /* Of the readings in the profile. */
    struct pv_resident last;
    int64_t first_time;
    uint64_t peak;
};

/* Only `profile` need be set. */
struct pv_growth {
    struct pv_profile *profile;
    uint64_t tick; /* counts from 1 */
    int64_t time;  /* of that tick, as samples have it */
    struct pv_text text;
};

void pv_growth_begin_tick(struct pv_growth *growth, int64_t time);

/* Does nothing if the target has been read in this tick. */
void pv_growth_read(struct pv_growth *growth, struct pv_target *target);

/* Gives the capture's sample the growth that is its own, as a value. */
void pv_growth_claim(struct pv_growth *growth, const struct pv_capture *capture,
                     struct pv_sample *sample);

void pv_growth_release(struct pv_growth *growth);
