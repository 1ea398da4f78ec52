/* The few lines that close a recording: where time went, what was lost, and what was written. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"
#include "profile/view/view.h"

struct pv_summary_end {
    const char *hint;   /* of what would have shown more; NULL leaves that to the summary */
    const char *remark; /* of what becomes of the program; may be NULL */
    const char *path;   /* NULL if no file was written */
    const char *format_name;
};

void pv_summary_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                      struct pv_summary_end end);
