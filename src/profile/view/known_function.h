/* Recognises functions of well-known Python libraries, wherever those are installed. */
#pragma once

#include "profile/model/profile.h"

struct pv_known_function {
    const char *file; /* whole components at the end of its path; NULL for any */
    const char *name; /* without its class, which only some versions tell; NULL for any */
};

bool pv_known_function_matches(struct pv_known_function known, const char *file, const char *name);
bool pv_known_function_is(struct pv_known_function known, const struct pv_profile *profile,
                          const struct pv_frame *frame);
