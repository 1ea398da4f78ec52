/* For `diff`: merges two profiles so that they share their frames, scales their counts to
 * percent, and works out how much of a difference is sampling noise. */
#pragma once

#include "base/error.h"
#include "profile/analysis/tree.h"

enum pv_side {
    PV_BEFORE,
    PV_AFTER,
    PV_SIDE_COUNT,
};

enum pv_measure {
    PV_MEASURE_SHARE, /* percent of its own profile's samples */
    PV_MEASURE_TIME, /* sampled time, or a stored value's amount, in percent of all there was before
                      */
    PV_MEASURE_COUNT,
};

extern const char *const pv_measure_names[PV_MEASURE_COUNT];

struct pv_comparison_side {
    const char *name;  /* of its file */
    struct pv_run run; /* without its strings */
    uint64_t sum;      /* of the value that is compared */
    double seconds;    /* of one sample; 0 if its rate is unknown */
    double crowding;   /* samples to a tick, but at least 1 */
    size_t total_count;
};

/* All zeros can be released. Once it is initialised, it must not be moved. */
struct pv_comparison {
    enum pv_measure measure;
    struct pv_comparison_side sides[PV_SIDE_COUNT];
    struct pv_profile both; /* its totals are one side's, then the other's */
    struct pv_captions captions;
};

/* In percent, by the measure. */
struct pv_change {
    double values[PV_SIDE_COUNT];
    double difference;
    double noise; /* how much of the difference chance could explain */
};

/* Compares the value that both show. The profiles are of no use afterwards. Fails if they cannot be
 * compared. */
PV_MUST_CHECK struct pv_error *pv_comparison_init(struct pv_comparison *comparison,
                                                  struct pv_profile profiles[PV_SIDE_COUNT],
                                                  char *const names[PV_SIDE_COUNT],
                                                  const struct pv_view *view,
                                                  enum pv_measure measure);
void pv_comparison_release(struct pv_comparison *comparison);

/* Both sides' trees have the same nodes in the same order, each with its own side's counts. */
void pv_comparison_tree(struct pv_comparison *comparison, enum pv_side side, uint32_t most_frames,
                        struct pv_tree *tree);

/* What one sample of that side is worth, in percent. */
double pv_comparison_weight(const struct pv_comparison *comparison, enum pv_measure measure,
                            enum pv_side side);

/* `strictness` is from pv_noise_strictness(). */
struct pv_change pv_comparison_change(const struct pv_comparison *comparison,
                                      enum pv_measure measure, const uint64_t counts[PV_SIDE_COUNT],
                                      double strictness);

/* Appends a value or a difference in the measure's unit for people: percent, seconds, samples, or
 * that of a value. */
void pv_comparison_describe(const struct pv_comparison *comparison, enum pv_measure measure,
                            double percent, bool is_difference, struct pv_text *text);

/* Noise is worked out for counts of samples. The sum of a stored value does not tell how many draws
 * it rests on, so it is taken as exact. */
static inline bool pv_comparison_has_noise(const struct pv_comparison *comparison)
{
    return comparison->both.shown_value == PV_VALUE_SAMPLES;
}

/* "share", "time" or "amount". */
const char *pv_comparison_measure_name(const struct pv_comparison *comparison);

static inline bool pv_change_is_sure(const struct pv_change *change)
{
    return change->difference > change->noise || -change->difference > change->noise;
}
