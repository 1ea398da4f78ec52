#include "profile/model/coverage.h"

#include <stdbool.h>

#include "base/clock.h"

/* Some files keep their times only to the millisecond. */
#define SHORTEST_GAP (5 * PV_MILLISECOND)

struct pv_coverage_sums pv_coverage_sums(const struct pv_coverage *coverage)
{
    struct pv_coverage_sums sums = {0};
    if (coverage->intervals.count)
        sums.whole.from = sums.whole.to = coverage->intervals.items[0].from;
    PV_EACH (interval, &coverage->intervals) {
        bool follows_gap = interval->from - sums.whole.to >= SHORTEST_GAP;
        sums.gaps += follows_gap;
        sums.sampled += PV_MAX(interval->to - (follows_gap ? interval->from : sums.whole.to), 0);
        sums.whole.to = PV_MAX(sums.whole.to, interval->to);
    }
    return sums;
}
