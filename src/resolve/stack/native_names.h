/* Turns native addresses into the profile's frames, and remembers the answers. */
#pragma once

#include "native/symbolize/symbolizer.h"
#include "resolve/stack/unresolved.h"

/* What one address stands for. */
struct pv_named_address {
    uint32_t first, count; /* its visible frames in pv_native_names.frames, innermost first */
    bool is_in_runtime;
    bool is_evaluator; /* the runtime's function that runs its frames */
    bool is_unnamed;
    bool is_wrapper; /* its outermost frame is Cython's wrapper of the function of that name */
};

/* Only `profile` and the two options need be set. */
struct pv_native_names {
    struct pv_profile *profile;
    bool keeps_plumbing;
    bool skips_source; /* files, lines and inlined functions */
    struct pv_symbolizer *names;
    struct pv_map by_address;
    PV_ARRAY(struct pv_named_address) all;
    PV_ARRAY(pv_frame_id) frames;
    PV_ARRAY(struct pv_named_address) found; /* the result */
};

/* Fills `found` with a site for each of the unresolved stack's native frames. False if names are
 * pending, unless `is_final`, which leaves those addresses unnamed. */
bool pv_native_names_find(struct pv_native_names *sites, const struct pv_unresolved *unresolved,
                          bool is_final);

/* Waits until no name is pending. False if `deadline` came first. */
bool pv_native_names_wait(struct pv_native_names *sites, int64_t deadline);

void pv_native_names_release(struct pv_native_names *sites);
