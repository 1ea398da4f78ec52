/* Writes a run's counters as one JSON object, for --stats. Its keys are released: keep them. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"

void pv_stats_write(FILE *out, const struct pv_profile *profile);
