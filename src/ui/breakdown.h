/* Prints the part of a summary or report that is about the whole run: time by category, the
 * stacks that held the GIL while others waited, and those under which memory grew.
 *
 * Each section ends with an empty line, and is left out if the profile has nothing for it. */
#pragma once

#include <stdio.h>

#include "profile/analysis/hot_lines.h"
#include "profile/view/view.h"

/* All three parts of the profile that `hot` is of, with up to `rows` stacks in each of the two
 * lists. */
void pv_breakdown_print(FILE *out, const struct pv_hot_lines *hot, const struct pv_view *view,
                        size_t rows);
