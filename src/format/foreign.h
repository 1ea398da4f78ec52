/* Names the formats that users may give, but that pitviper does not read. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* By a file's first bytes: the error that says what it is and what to do, or NULL. Some signs are
 * weak, so it is only for a file that no reader could read. */
PV_MUST_CHECK struct pv_error *pv_foreign_refusal(struct pv_cursor start);

/* The same, but only for archives and encodings, whatever is in them. */
PV_MUST_CHECK struct pv_error *pv_foreign_packing(struct pv_cursor start);
