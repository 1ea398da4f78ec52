/* Prints what time went to, and which stacks held the GIL or grew in memory.
 *
 * Each part ends with an empty line, and is left out if the profile has nothing to say for it. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"
#include "profile/view/view.h"

/* All three parts, with up to `rows` stacks in each of the two lists. */
void pv_breakdown_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                        size_t rows);
