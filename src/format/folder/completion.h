/* Gives frames from .col files what those leave out: a function's first line, its file's short name
 * and its library. The first release's HTML reports lack the library's folder. Without that, a
 * function that was also read from another format would be two. */
#pragma once

#include "profile/model/profile.h"

/* Takes them from the frames of `known`, which may be the same profile. A frame stays as it is if
 * it could be any of several functions. */
void pv_completion_apply(struct pv_profile *profile, const struct pv_profile *known);
