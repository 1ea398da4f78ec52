/* Prints the tables of `diff`, and whether --fail-above was passed. */
#pragma once

#include <stdio.h>

#include "profile/analysis/changes.h"

/* A few of the hottest lines, then at most `rows` for own time, and as many for total time. */
void pv_diff_table_print(FILE *out, const struct pv_comparison *comparison,
                         const struct pv_changes *changes, size_t rows);

/* `changes` may be by another measure than the tables. */
void pv_diff_table_print_verdict(FILE *out, const struct pv_comparison *comparison,
                                 const struct pv_changes *changes, size_t rows, double limit);
