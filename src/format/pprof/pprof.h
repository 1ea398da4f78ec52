/* Encodes part of a profile as an uncompressed pprof Profile message, for an upload. */
#pragma once

#include "format/format.h"

struct pv_pprof_part {
    const uint32_t *totals; /* indexes of the profile's */
    size_t count;
    int64_t started;
    const char *period_type, *period_unit;
    uint64_t period;
};

/* The totals' threads and states are left for the protocol to tell. */
void pv_pprof_encode_part(FILE *out, const struct pv_profile *profile,
                          const struct pv_pprof_part *part);
