/* One part of a profile's samples (hot_lines.h) as a profile of its own, so that every table gives
 * the same shares as the hottest lines do. */
#pragma once

#include "profile/analysis/hot_lines.h"

/* All zeros can be released. */
struct pv_slice {
    /* Only to be read. It borrows the whole's tables, of which the times no longer fit. */
    struct pv_profile profile;
    struct pv_total *own_totals;
};

void pv_slice_init(struct pv_slice *slice, const struct pv_hot_lines *hot, enum pv_hot_part part);
void pv_slice_release(struct pv_slice *slice);
