/* Finds the slowest single requests of each route, by the serial numbers of samples. A request
 * lasts from its first sample to its last, on whichever threads and tasks those are. */
#pragma once

#include "profile/analysis/episodes/step.h"

enum {
    PV_SHORTEST_REQUEST = 3 /* ticks; two can fall into one that takes next to no time */
};

struct pv_followed_request;

/* Set `context`, and leave the rest zero. */
struct pv_request_search {
    struct pv_episode_context *context;
    PV_ARRAY(struct pv_followed_request) requests;
    struct pv_map places;  /* by serial number: 1 + an index of those */
    uint32_t last_dropped; /* the highest such number */
    bool has_tasks;        /* suspended ones are sampled */
};

void pv_request_search_take(struct pv_request_search *search, const struct pv_episode_step *step);

/* Adds the slowest to the profile. */
void pv_request_search_finish(struct pv_request_search *search);
void pv_request_search_release(struct pv_request_search *search);
