/* Writes a run's counters as one JSON object, for --stats. Its keys are released: keep them. */
#pragma once

#include <stdio.h>

#include "base/json_writer.h"
#include "profile/model/profile.h"

void pv_stats_write(FILE *out, const struct pv_profile *profile);

/* The same object, and its "losses" alone, as members of another. */
void pv_stats_put(struct pv_json_writer *json, const char *key, const struct pv_profile *profile);
void pv_stats_put_losses(struct pv_json_writer *json, const struct pv_run *run);

/* The member "quota", if one has throttled the program. */
void pv_stats_put_quota(struct pv_json_writer *json, const struct pv_quota_use *quota);
