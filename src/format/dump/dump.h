/* Writes the output of `dump`, each thread's current stack, as text or JSON in py-spy's layouts.
 *
 * The profile has PV_DETAIL_TIMELINE and one sample for each thread: process after process,
 * parents first, and in each the oldest thread first. A process without a sample is left out. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"
#include "profile/view/view.h"

void pv_dump_write_text(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                        bool colour);

/* One array. Processes keep their order, and within each the newest thread is first. */
void pv_dump_write_json(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
