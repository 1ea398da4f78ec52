#include "profile/model/sample.h"

#include "base/scope.h"

const char *const pv_category_names[PV_CATEGORY_COUNT] = {
    [PV_CATEGORY_UNKNOWN] = "unknown",
    [PV_CATEGORY_PYTHON] = "Python",
    [PV_CATEGORY_NATIVE] = "native",
    [PV_CATEGORY_KERNEL] = "kernel",
    [PV_CATEGORY_GIL_WAIT] = "GIL wait",
    [PV_CATEGORY_LOCK] = "locks",
    [PV_CATEGORY_IO] = "I/O",
    [PV_CATEGORY_SLEEP] = "sleep",
    [PV_CATEGORY_CPU_WAIT] = "CPU wait",
    [PV_CATEGORY_JAVA] = "Java",
    [PV_CATEGORY_JAVASCRIPT] = "JavaScript",
    [PV_CATEGORY_RUBY] = "Ruby",
};

bool pv_sample_add_value(struct pv_sample *sample, pv_value_id type, uint64_t amount)
{
    if (amount == 0)
        return true;
    if (sample->value_count == PV_MOST_SAMPLE_VALUES || type < PV_FIRST_STORED_VALUE)
        return false;
    sample->values[sample->value_count++] = (struct pv_value){type, amount};
    return true;
}

static uint32_t ticks_before(const struct pv_sample *sample, int64_t period, int64_t time)
{
    if (time <= sample->time)
        return 0;
    uint64_t ticks = ((uint64_t)time - (uint64_t)sample->time - 1) / (uint64_t)period + 1;
    return (uint32_t)PV_MIN(ticks, sample->weight);
}

/* Rounded down, so the pieces of a sample add up to the whole. */
static uint64_t share_of(uint64_t amount, uint32_t ticks, uint32_t weight)
{
    return amount / weight * ticks + amount % weight * ticks / weight;
}

bool pv_sample_clip_ticks(struct pv_sample *sample, int64_t period, int64_t from, int64_t to)
{

    uint32_t first = ticks_before(sample, period, from), end = ticks_before(sample, period, to);
    if (first >= end)
        return false;
    for (uint32_t i = 0; i < sample->value_count; i++) {
        uint64_t *amount = &sample->values[i].amount;
        *amount = share_of(*amount, end, sample->weight) - share_of(*amount, first, sample->weight);
    }
    sample->time += first * period;
    sample->weight = end - first;
    return true;
}
