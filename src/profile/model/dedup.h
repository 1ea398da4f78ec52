/* Interns processes and threads, for readers and merges: those whose fields are equal get one
 * id. */
#pragma once

#include "profile/model/profile.h"

/* Set `profile`, which has no processes yet, and leave the rest zero. */
struct pv_dedup {
    struct pv_profile *profile;
    struct pv_intern processes, threads; /* their ids are the profile's */
};

pv_process_id pv_dedup_process(struct pv_dedup *dedup, struct pv_profile_process process);
pv_thread_id pv_dedup_thread(struct pv_dedup *dedup, struct pv_profile_thread thread);
void pv_dedup_release(struct pv_dedup *dedup);
