/* The differential flame graph. A box is as wide as its mean over both profiles, so code that is
 * in only one of them is seen too, and its colour tells the change. */
#pragma once

#include <stdio.h>

#include "profile/analysis/comparison.h"

struct pv_flamediff {
    const struct pv_comparison *comparison;
    struct pv_tree trees[PV_SIDE_COUNT], widths;
    double strictness;
};

void pv_flamediff_init(struct pv_flamediff *graph, struct pv_comparison *comparison);
void pv_flamediff_write(FILE *out, const struct pv_flamediff *graph);
void pv_flamediff_release(struct pv_flamediff *graph);
