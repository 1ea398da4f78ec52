/* For `diff`: merges two profiles so that they share their frames, scales their counts to
 * percent, and works out how much of a difference is sampling noise. */
#pragma once

#include "base/error.h"
#include "profile/analysis/hot_lines.h"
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
    const char *name;      /* of its file */
    struct pv_run run;     /* without its strings */
    uint64_t sum;          /* of the value that is compared */
    double seconds;        /* of one sample; 0 if its rate is unknown */
    double crowding;       /* samples to a tick, but at least 1 */
    uint64_t idle_samples; /* which are left out of all the rest; see idle.h */
    size_t total_count;
    struct pv_hot_lines hot; /* of its own profile, of which the frames and sources may be read */
};

/* All zeros can be released. Once it is initialised, it must not be moved. */
struct pv_comparison {
    enum pv_measure measure;
    /* What the later side's time is multiplied by, so that two windows of the agent's count as
     * equally long. It is in that side's `seconds`. 0 for other profiles. */
    double stretch;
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

/* What to show if the user does not say: time for two runs of a program to its end, as they did the
 * same work, and otherwise shares. */
enum pv_measure pv_comparison_usual_measure(const struct pv_profile profiles[PV_SIDE_COUNT]);

/* Compares the value that both show. The profiles must outlive the comparison, and are of no other
 * use afterwards. Fails if they cannot be compared. */
PV_MUST_CHECK struct pv_error *pv_comparison_init(struct pv_comparison *comparison,
                                                  struct pv_profile profiles[PV_SIDE_COUNT],
                                                  char *const names[PV_SIDE_COUNT],
                                                  const struct pv_view *view,
                                                  enum pv_measure measure);
void pv_comparison_release(struct pv_comparison *comparison);

/* Both sides' trees have the same nodes in the same order, each with its own side's counts. */
void pv_comparison_tree(struct pv_comparison *comparison, enum pv_side side, uint32_t most_frames,
                        struct pv_tree *tree);

/* Appends a sentence if idle samples were left out. */
void pv_comparison_describe_idle(const struct pv_comparison *comparison, struct pv_text *text);

/* What one sample of that side is worth, in percent. */
double pv_comparison_weight(const struct pv_comparison *comparison, enum pv_measure measure,
                            enum pv_side side);

/* `strictness` is from pv_noise_strictness(). */
struct pv_change pv_comparison_change(const struct pv_comparison *comparison,
                                      enum pv_measure measure, const uint64_t counts[PV_SIDE_COUNT],
                                      double strictness);

/* The same by the comparison's measure, where a share is of these parts of each side. */
struct pv_change pv_comparison_change_within(const struct pv_comparison *comparison,
                                             const uint64_t wholes[PV_SIDE_COUNT],
                                             const uint64_t counts[PV_SIDE_COUNT],
                                             double strictness);

enum pv_compared_figure {
    PV_FIGURE_VALUE,
    PV_FIGURE_DIFFERENCE,
    PV_FIGURE_NOISE,
};

/* Appends a figure in the measure's unit for people: percent or points, seconds, samples, or that
 * of a value. */
void pv_comparison_describe(const struct pv_comparison *comparison, enum pv_measure measure,
                            double percent, enum pv_compared_figure figure, struct pv_text *text);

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
