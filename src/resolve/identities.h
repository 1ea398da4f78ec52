/* Gives each target and thread its entry in the profile, and keeps their names current. */
#pragma once

#include "profile/model/profile.h"
#include "source/capture.h"

struct pv_identities {
    struct pv_profile *profile;
    struct pv_states_by_id *states;
    struct pv_tagger *tagger; /* NULL unless the profile is of a whole host */
};

/* Before the child's first capture. */
void pv_identities_set_parent(const struct pv_identities *identities, struct pv_target *child,
                              struct pv_target *parent);

/* The target's entry, which is a new one after an exec. */
pv_process_id pv_identities_process(const struct pv_identities *identities,
                                    struct pv_target *target);

/* The entry that the capture's sample belongs to. */
pv_thread_id pv_identities_thread(const struct pv_identities *identities,
                                  const struct pv_capture *capture);
