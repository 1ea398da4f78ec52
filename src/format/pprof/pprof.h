/* pprof's Profile message, for a protocol that carries one. A file is the same bytes in gzip. */
#pragma once

#include "format/format.h"

/* Of the totals only stacks and counts are written: it is for the protocol to label them. */
void pv_pprof_encode_part(FILE *out, const struct pv_profile *profile,
                          const struct pv_total *totals, size_t count, int64_t started);
