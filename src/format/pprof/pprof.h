/* Encodes part of a profile as an uncompressed pprof Profile message, for an upload. */
#pragma once

#include "format/format.h"

/* Writes the totals at these indexes. Their threads and states are left for the protocol to tell.
 */
void pv_pprof_encode_part(FILE *out, const struct pv_profile *profile, const uint32_t *totals,
                          size_t count, int64_t started);
