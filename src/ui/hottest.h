/* Prints the hottest lines, with which a summary and a report open. */
#pragma once

#include <stdio.h>

#include "profile/analysis/hot_lines.h"
#include "profile/view/view.h"

/* Up to `rows` for threads, and as many for suspended tasks, each with its source if the profile
 * holds that. Rows are indented, and each section ends with an empty line. */
void pv_hottest_print(FILE *out, const struct pv_hot_lines *hot, const struct pv_view *view,
                      size_t rows);
