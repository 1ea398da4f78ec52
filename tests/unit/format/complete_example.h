/* A profile in which every member is used. tests/data/ has it in each released version of the
 * recording format, so what is in it never changes. */
#pragma once

#include "profile/model/profile.h"

/* At PV_DETAIL_THREADS its samples have no times. */
void complete_example_init(struct pv_profile *profile, enum pv_detail detail);

/* Fails the test unless the two are alike in every member, ids included. */
void assert_same_profile(const struct pv_profile *a, const struct pv_profile *b);

/* Adds what version 1 of the recording could not hold: weights, other values, labels and links. */
void complete_example_add_version_2(struct pv_profile *profile);

/* Adds samples with serial numbers and continuity, which no file in tests/data/ has. */
void complete_example_add_requests(struct pv_profile *profile);

/* Adds a summary of --memory, which no file in tests/data/ has. */
void complete_example_add_memory(struct pv_profile *profile);
