/* The time of each route, which is a value of the label `request`, with its hottest lines. */
#pragma once

#include "profile/analysis/episodes/paths.h"

struct pv_route {
    pv_string_id name;
    uint64_t ticks, by_use[PV_TIME_USE_COUNT];
};

struct pv_route_line {
    pv_string_id route;
    pv_frame_id frame;
    enum pv_time_use use;
    uint64_t ticks;
};

/* All zeros can be released. */
struct pv_routes {
    PV_ARRAY(struct pv_route) ranked;     /* the most time first */
    PV_ARRAY(struct pv_route_line) lines; /* by route's name, and then likewise */
    uint64_t unlabelled;                  /* ticks on a CPU */
};

/* `paths` is up to date. */
void pv_routes_init(struct pv_routes *routes, const struct pv_paths *paths);
void pv_routes_release(struct pv_routes *routes);

/* The text of a set's label with this key, or 0. */
pv_string_id pv_routes_label(const struct pv_profile *profile, pv_label_set_id labels,
                             const char *key);

static inline pv_string_id pv_routes_name(const struct pv_profile *profile, pv_label_set_id labels)
{
    return pv_routes_label(profile, labels, "request");
}
