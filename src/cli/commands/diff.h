/* What `diff` alone can be asked for. */
#pragma once

#include "profile/analysis/comparison.h"

/* All zeros is the default. */
struct pv_diff_options {
    enum pv_measure measure;
    bool by_line;
    bool has_limit;
    double limit; /* percent */
    uint64_t rows;
};
