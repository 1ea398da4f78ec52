/* Finds a profile's episodes (model/episode.h) while its samples are added, in memory that does not
 * grow with their number. So a profile that keeps no times can have them too. */
#pragma once

#include "profile/model/profile.h"

#define PV_USUAL_STALL_THRESHOLD (100 * PV_MILLISECOND)

struct pv_episode_search;

struct pv_episode_options {
    int64_t stall_threshold;
    int64_t start;    /* no sample is from before this time */
    bool only_stalls; /* which costs less */
};

/* Makes itself the profile's observer, until it is freed. */
struct pv_episode_search *pv_episode_search_begin(struct pv_profile *profile,
                                                  struct pv_episode_options options);

/* Adds the episodes to the profile, which must have its sources by now. Sampling ended at `end`. */
void pv_episode_search_finish(struct pv_episode_search *search, int64_t end);

/* Accepts NULL. */
void pv_episode_search_free(struct pv_episode_search *search);
PV_DEFINE_AUTO_PTR(pv_episode_search)
