/* Copies ids from one profile into another, for the little that outlasts an interval. */
#pragma once

#include "profile/model/profile.h"

struct pv_profile_copy {
    const struct pv_profile *from;
    struct pv_profile *to;
};

pv_string_id pv_copy_string(struct pv_profile_copy copy, pv_string_id id);
pv_frame_id pv_copy_frame(struct pv_profile_copy copy, pv_frame_id id);
pv_stack_id pv_copy_stack(struct pv_profile_copy copy, pv_stack_id id);
