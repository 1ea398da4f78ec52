/* pprof's Profile message, for a protocol that carries one. A file is the same bytes in gzip. */
#pragma once

#include "format/format.h"

/* Of the view only `lines` counts: file names are whole, and threads and processes are labels. */
void pv_pprof_encode(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
