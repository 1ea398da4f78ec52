/* Chooses the type under which Pyroscope shows a profile: NAME:VALUE:UNIT:PERIOD_TYPE:PERIOD_UNIT.
 * A file of another profiler may hold anything, such as a heap. */
#pragma once

#include "profile/model/profile.h"

#define PV_PYROSCOPE_MEMORY "memory"

/* The strings last as long as the profile. */
struct pv_pyroscope_type {
    const char *name, *period_type, *period_unit;
    uint64_t period;
};

/* Respells the values' names and units as Pyroscope takes them. It comes first. */
void pv_pyroscope_types_adapt(struct pv_profile *profile);

struct pv_pyroscope_type pv_pyroscope_types_choose(const struct pv_profile *profile);
