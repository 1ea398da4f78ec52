/* Works out what the numbers of a file mean if it does not say: counts of samples, the sum of each
 * sample's period, as perf's collapsers write, or weights of some other kind. */
#pragma once

#include "profile/model/profile.h"

/* Files hold the name, so it never changes. */
#define PV_WEIGHT "weight"

/* For a profile without times or a rate. Periods become counts, and may give the rate. Weights
 * become the shown value PV_WEIGHT, and the counts 0. Both are noted. */
void pv_weights_interpret(struct pv_profile *profile, const char *input_name);
