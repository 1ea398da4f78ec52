/* Attributes each increase in a process's resident size to the samples of threads that
 * page-faulted, as their memory_growth value. An increase that no sample claims soon is counted as
 * lost. */
#pragma once

#include "profile/model/profile.h"
#include "source/capture.h"

/* What is kept for each process. All zeros is the start. Times count as those of samples do. */
struct pv_process_growth {
    bool has_reading;
    struct pv_resident latest;
    uint64_t unclaimed; /* bytes */
    int64_t rose_at;

    /* The thread that was last seen to fault, and when one before it was. */
    pid_t faulter;
    int64_t faulted_at, rival_faulted_at;

    /* Of the readings in the profile. */
    struct pv_resident last_kept;
    int64_t first_time;
    uint64_t peak;
};

/* Takes each tick's reading, and keeps some of them in the profile. */
void pv_growth_take(struct pv_process_growth *growth, struct pv_profile *profile,
                    struct pv_resident reading);

/* Gives a sample the growth that is its own. `*faults` is the thread's count at its last one. */
void pv_growth_claim(struct pv_process_growth *growth, struct pv_profile *profile,
                     const struct pv_capture *capture, uint64_t *faults, struct pv_sample *sample);
