/* pprof's Profile message, for a protocol that carries one. A file is the same bytes in gzip. */
#pragma once

#include "format/format.h"

/* Writes the totals at these indexes. Their threads and states are left for the protocol to tell.
 */
void pv_pprof_encode_part(FILE *out, const struct pv_profile *profile, const uint32_t *totals,
                          size_t count, int64_t started);
