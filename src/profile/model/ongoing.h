/* The table of waits that go on while a profile is being made.
 *
 * A wait becomes one sample when it ends, as only then are its length and its waker known. Until
 * then it is in this table, by which a recording that is cut short still has it. */
#pragma once

#include "profile/model/profile.h"

/* Gives 1 + the index of a place, which is the caller's until it is closed. */
uint32_t pv_ongoing_waits_reserve(struct pv_profile *profile);

/* The sample's weight is ignored. */
void pv_ongoing_waits_open(struct pv_profile *profile, uint32_t place,
                           const struct pv_sample *sample);
void pv_ongoing_waits_close(struct pv_profile *profile, uint32_t place);

/* What an open wait has come to by the end of the run so far. Its weight may be 0. */
struct pv_sample pv_ongoing_waits_sample(const struct pv_run *run,
                                         const struct pv_ongoing_wait *wait);

/* The sum of those weights. */
uint64_t pv_ongoing_waits_ticks(const struct pv_profile *profile);
