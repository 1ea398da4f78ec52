/* The few lines that close a recording: where time went, what was lost, and what was written. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "profile/view.h"

/* `path` is NULL if no file was written, and `format_name` is then not read. */
void pv_summary_print(FILE *out, const struct pv_profile *profile, const struct pv_view *view,
                      const char *path, const char *format_name);
