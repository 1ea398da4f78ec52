/* Fits the labels of samples to Pyroscope, which makes a series of each distinct set of them.
 *
 * Keys become valid label names, and numbers text. Left out are ids of traces and spans, sizes,
 * keys with many values, and linked stacks, as each of those would make series without end. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"

/* As pv_protocol.adapt. */
void pv_pyroscope_labels_adapt(struct pv_profile *profile, struct pv_text *left_out);
