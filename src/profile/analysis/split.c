#include "profile/analysis/split.h"

const char *const pv_split_keys[PV_CATEGORY_COUNT] = {
    [PV_CATEGORY_UNKNOWN] = "unknown",
    [PV_CATEGORY_PYTHON] = "python",
    [PV_CATEGORY_NATIVE] = "native",
    [PV_CATEGORY_KERNEL] = "kernel",
    [PV_CATEGORY_GIL_WAIT] = "gil_wait",
    [PV_CATEGORY_LOCK] = "locks",
    [PV_CATEGORY_IO] = "io",
    [PV_CATEGORY_SLEEP] = "sleep",
    [PV_CATEGORY_CPU_WAIT] = "cpu_wait",
    [PV_CATEGORY_JAVA] = "java",
    [PV_CATEGORY_JAVASCRIPT] = "javascript",
    [PV_CATEGORY_RUBY] = "ruby",
};

struct pv_split pv_split_of(const struct pv_profile *profile, const struct pv_idle *idle)
{
    struct pv_split split = {0};
    PV_EACH (total, &profile->totals) {
        if ((total->state & PV_SAMPLE_SUSPENDED) || (idle && pv_idle_has(idle, total)))
            continue;
        bool is_named = total->category < PV_CATEGORY_COUNT;
        split.counts[is_named ? total->category : PV_CATEGORY_UNKNOWN] += total->count;
        split.total += total->count;
        split.rough += total->state & PV_SAMPLE_ROUGH ? total->count : 0;
    }
    return split;
}
