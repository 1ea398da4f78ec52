#include "profile/model/resident.h"

pv_process_id pv_resident_largest(const struct pv_profile *profile)
{
    const struct pv_resident *peak = NULL;
    PV_EACH (reading, &profile->resident)
        if (!peak || reading->bytes > peak->bytes)
            peak = reading;
    return peak ? peak->process : PV_NO_PROCESS;
}

struct pv_resident_span pv_resident_span_of(const struct pv_profile *profile, pv_process_id process)
{
    struct pv_resident_span span = {0};
    PV_EACH (reading, &profile->resident) {
        if (reading->process != process)
            continue;
        span.first = span.peak ? span.first : reading->bytes;
        span.peak = PV_MAX(span.peak, reading->bytes);
        span.last = reading->bytes;
    }
    return span;
}

static int by_process_and_time(const void *left, const void *right)
{
    const struct pv_resident *a = left, *b = right;
    return PV_COMPARE(a->process, b->process) ?: PV_COMPARE(a->time, b->time);
}

/* Long enough that all processes together have no more than `stretches`. */
static int64_t stretch_length(const struct pv_resident *readings, size_t count, size_t stretches)
{
    int64_t covered = 0;
    for (size_t i = 1; i < count; i++)
        if (readings[i].process == readings[i - 1].process)
            covered += readings[i].time - readings[i - 1].time;
    return covered / (int64_t)PV_MAX(stretches, (size_t)1) + 1;
}

void pv_resident_thin(struct pv_profile *profile, size_t wanted)
{
    PV_SORT(&profile->resident, by_process_and_time);
    struct pv_resident *all = profile->resident.items;
    size_t count = profile->resident.count, kept = 0;
    int64_t length = stretch_length(all, count, wanted / 2);
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t lowest = start, highest = start;
        for (; end < count && all[end].process == all[start].process &&
               all[end].time / length == all[start].time / length;
             end++) {
            lowest = all[end].bytes < all[lowest].bytes ? end : lowest;
            highest = all[end].bytes > all[highest].bytes ? end : highest;
        }
        for (size_t i = start; i < end; i++) {
            bool is_first = kept == 0 || all[kept - 1].process != all[i].process;
            bool is_last = i + 1 == count || all[i + 1].process != all[i].process;
            if (is_first || is_last || i == lowest || i == highest)
                all[kept++] = all[i];
        }
    }
    profile->resident.count = kept;
}
