/* For `dump --merge`: joins the JSON dumps in some files. */
#pragma once

#include "base/error.h"
#include "profile/view/view.h"

/* `paths` ends with NULL, and "-" is standard input. Fills a profile that keeps its timeline, and
 * has the view show what the dumps had. Fails if no dump can be read. Any others that cannot are
 * logged, and counted in `*failures`. */
PV_MUST_CHECK struct pv_error *pv_dump_merge(char *const *paths, struct pv_profile *profile,
                                             struct pv_view *view, size_t *failures);
