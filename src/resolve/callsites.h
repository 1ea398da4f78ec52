/* Turns native addresses into the profile's frames, and remembers the answers. */
#pragma once

#include "native/symbolize/symbolizer.h"
#include "resolve/draft.h"

/* What one address stands for. */
struct pv_callsite {
    uint32_t first, count; /* its visible frames in pv_callsites.frames, innermost first */
    bool is_in_runtime;
    bool is_evaluator; /* the runtime's function that runs its frames */
    bool is_unnamed;
    bool is_wrapper; /* its outermost frame is Cython's wrapper of the function of that name */
};

/* Only `profile` and the two options need be set. */
struct pv_callsites {
    struct pv_profile *profile;
    bool keeps_plumbing;
    bool skips_source; /* files, lines and inlined functions */
    struct pv_symbolizer *names;
    struct pv_map by_address;
    PV_ARRAY(struct pv_callsite) all;
    PV_ARRAY(pv_frame_id) frames;
    PV_ARRAY(struct pv_callsite) found; /* the result */
};

/* Fills `found` with a site for each of the draft's native frames. False if names are pending,
 * unless `is_final`, which leaves those addresses unnamed. */
bool pv_callsites_find(struct pv_callsites *sites, const struct pv_draft *draft, bool is_final);

/* Waits until no name is pending. False if `deadline` came first. */
bool pv_callsites_wait(struct pv_callsites *sites, int64_t deadline);

void pv_callsites_release(struct pv_callsites *sites);
