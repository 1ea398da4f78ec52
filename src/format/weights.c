#include "format/weights.h"

#include <inttypes.h>

#include "base/log.h"
#include "profile/model/values.h"

enum {
    HIGHEST_RATE = 10000, /* its period is a divisor that counts do not share by chance */
    SHORTEST_PERIOD = PV_SECOND / HIGHEST_RATE,
    LEAST_SUM_OF_PERIODS = 10000000, /* so round numbers that were typed stay counts */
    /* One number alone is a multiple of a period up to this rate in 1 case of 2,000. */
    HIGHEST_LONE_RATE = 1000,
    ROUND = 1000,
    /* Weights reach both. As samples, the sum is 11 days at 100 Hz, of which each stack has 17
     * minutes. */
    LEAST_SUM_OF_WEIGHTS = 100000000,
    LEAST_MEAN_WEIGHT = 100000,
};

static uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The lowest rate whose period in whole nanoseconds divides the number, or 0. */
static uint32_t rate_dividing(uint64_t number, uint32_t highest)
{
    for (uint32_t rate = 1; rate <= highest; rate++)
        if (number % (uint64_t)(PV_SECOND / rate) == 0)
            return rate;
    return 0;
}

/* 0 if the counts are not sums of one period. `rate` stays 0 unless that is a clock's. */
static uint64_t find_period(const struct pv_profile *profile, uint32_t *rate)
{
    uint64_t divisor = 0;
    bool are_equal = true;
    PV_EACH (total, &profile->totals) {
        divisor = greatest_divisor(total->count, divisor);
        are_equal &= total->count == profile->totals.items[0].count;
    }
    if (divisor < SHORTEST_PERIOD || (are_equal && divisor % ROUND == 0))
        return 0;
    *rate = rate_dividing(divisor, are_equal ? HIGHEST_LONE_RATE : HIGHEST_RATE);
    return *rate ? (uint64_t)(PV_SECOND / *rate) : are_equal ? 0 : divisor;
}

static void count_periods(struct pv_profile *profile, uint64_t period)
{
    PV_EACH (total, &profile->totals)
        total->count /= period;
    profile->run.samples /= period;
}

static void store_weights(struct pv_profile *profile)
{
    profile->shown_value = pv_values_define(profile, PV_WEIGHT, "count");
    for (uint32_t i = 0; i < profile->totals.count; i++) {
        struct pv_total *total = &profile->totals.items[i];
        pv_values_add(profile, i, (struct pv_value){profile->shown_value, total->count});
        total->count = 0;
    }
    profile->run.samples = 0;
}

void pv_weights_interpret(struct pv_profile *profile, const char *input_name)
{
    struct pv_run *run = &profile->run;
    if (run->samples < LEAST_SUM_OF_PERIODS)
        return;
    uint64_t period = find_period(profile, &run->rate);
    if (period) {
        count_periods(profile, period);
        pv_log_note("each count in %s is a multiple of %" PRIu64 ", which is taken for one "
                    "sample's period%s",
                    input_name, period, run->rate ? " in nanoseconds" : "");
    } else if (run->samples >= LEAST_SUM_OF_WEIGHTS &&
               run->samples / profile->totals.count >= LEAST_MEAN_WEIGHT) {
        store_weights(profile);
        pv_log_note("the counts in %s are too large to be samples, so they are taken for weights, "
                    "such as cycles; the number of samples is not known",
                    input_name);
    }
}
