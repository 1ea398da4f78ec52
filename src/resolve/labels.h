/* Enters the labels that a runtime has found into the profile, within limits, and gives each single
 * request its serial number. */
#pragma once

#include "profile/model/profile.h"
#include "runtime/labels.h"

/* All zeros is none. */
struct pv_resolved_labels {
    pv_label_set_id set;
    uint32_t request; /* as in struct pv_sample */
    bool are_unconfirmed;
};

/* A thread's latest request whose fingerprint may recur. All zeros is none. */
struct pv_last_request {
    uint64_t fingerprint, key;
};

/* All zeros is the start. It serves one profile. */
struct pv_label_resolver {
    struct pv_map values; /* their strings, by a hash of key and value */
    struct pv_map counts; /* of those, by key */
    /* Serial numbers and the strings of their routes: of recent requests, and of those before. */
    struct pv_map requests, older_requests;
    uint32_t last_serial;
};

/* `text` is where the labels are. `process` stands for theirs. `last` may be NULL. */
struct pv_resolved_labels pv_label_resolver_take(struct pv_label_resolver *resolver,
                                                 struct pv_profile *profile,
                                                 const struct pv_found_labels *found,
                                                 const struct pv_text *text, uint64_t process,
                                                 struct pv_last_request *last);

void pv_label_resolver_release(struct pv_label_resolver *resolver);
