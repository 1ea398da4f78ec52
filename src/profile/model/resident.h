/* The series of each process's resident size (RSS) that --memory records: its first, peak and
 * last reading, and downsampling. Growth under a stack is a value of samples instead (values.h). */
#pragma once

#include "profile/model/profile.h"

/* In bytes. All zeros if the process has no reading. */
struct pv_resident_span {
    uint64_t first, peak, last;
};

/* The process with the highest peak, or PV_NO_PROCESS if there is no reading. */
pv_process_id pv_resident_largest(const struct pv_profile *profile);

struct pv_resident_span pv_resident_span_of(const struct pv_profile *profile,
                                            pv_process_id process);

/* Leaves about `wanted` readings, spread evenly over time. Each process keeps its first and last,
 * and its lowest and highest in each stretch, so no peak is lost. */
void pv_resident_thin(struct pv_profile *profile, size_t wanted);
