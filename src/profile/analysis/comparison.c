#include "profile/analysis/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "profile/analysis/checkouts.h"
#include "profile/analysis/noise.h"
#include "profile/model/heap.h"
#include "profile/model/run.h"
#include "profile/model/values.h"
#include "profile/transform/sum.h"

const char *const pv_measure_names[PV_MEASURE_COUNT] = {
    [PV_MEASURE_SHARE] = "share",
    [PV_MEASURE_TIME] = "time",
};

static bool is_busy(void *context, struct pv_total *total)
{
    (void)total;
    const bool **next_is_idle = context;
    return !*(*next_is_idle)++;
}

/* A larger pool is no slower program. Returns how many samples it dropped. */
static uint64_t drop_idle(struct pv_profile *profile)
{
    PV_AUTO(pv_idle) idle = {.profile = profile};
    if (profile->shown_value == PV_VALUE_SAMPLES)
        pv_idle_update(&idle);
    const bool *next_is_idle = idle.totals.items;
    if (idle.samples)
        pv_profile_rewrite_totals(profile, is_busy, &next_is_idle);
    return idle.samples;
}

/* By the rate that was achieved, so that missed ticks do not pass for a faster program. */
static struct pv_comparison_side side_of(const struct pv_profile *profile, const char *name)
{
    const struct pv_run *run = &profile->run;
    double rate = run->rate && run->ticks ? pv_run_achieved_rate(run) : run->rate;
    double crowding = run->ticks ? (double)run->samples / (double)run->ticks : 1;
    return (struct pv_comparison_side){
        .name = name,
        .run = *run,
        .sum = pv_values_sum(profile, profile->shown_value),
        .seconds = rate > 0 ? 1 / rate : 0,
        .crowding = PV_MAX(crowding, 1),
    };
}

/* Samples at a known rate can be compared with a file that has only amounts of the same time. */
static void match_time(struct pv_profile *profile, const struct pv_profile *other)
{
    struct pv_value_type own = pv_values_type(profile, PV_VALUE_TIME);
    struct pv_value_type wanted = pv_values_type(other, other->shown_value);
    if (profile->shown_value != PV_VALUE_SAMPLES || other->shown_value < PV_FIRST_STORED_VALUE ||
        !own.name || strcmp(own.name, wanted.name) != 0 || strcmp(own.unit, wanted.unit) != 0)
        return;
    profile->shown_value = pv_values_define(profile, wanted.name, wanted.unit);
    for (uint32_t i = 0; i < profile->totals.count; i++) {
        uint64_t time = pv_values_of_total(profile, &profile->totals.items[i], PV_VALUE_TIME);
        pv_values_add(profile, i, (struct pv_value){profile->shown_value, time});
    }
}

static struct pv_error *check_values(const struct pv_comparison *comparison,
                                     const struct pv_profile *profiles)
{
    const struct pv_comparison_side *sides = comparison->sides;
    struct pv_value_type a = pv_values_type(&profiles[PV_BEFORE], profiles[PV_BEFORE].shown_value);
    struct pv_value_type b = pv_values_type(&profiles[PV_AFTER], profiles[PV_AFTER].shown_value);
    if (strcmp(a.name, b.name) != 0 || strcmp(a.unit, b.unit) != 0 ||
        !profiles[PV_BEFORE].shown_value != !profiles[PV_AFTER].shown_value)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "'%s' shows %s (%s) and '%s' %s (%s)",
                                            sides[PV_BEFORE].name, a.name, a.unit,
                                            sides[PV_AFTER].name, b.name, b.unit),
                               "choose a value that both have with --value");
    if (profiles->shown_value == PV_VALUE_SAMPLES)
        return NULL;
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        if (sides[side].sum == 0)
            return pv_error_remedy(
                pv_error_new(PV_ABSENT, "'%s' has no %s to compare", sides[side].name, a.name),
                "loosen any filters, or choose another --value");
    return NULL;
}

/* For counts of samples. */
static struct pv_error *check_sides(const struct pv_comparison *comparison)
{
    const struct pv_comparison_side *a = &comparison->sides[PV_BEFORE];
    const struct pv_comparison_side *b = &comparison->sides[PV_AFTER];
    if (a->run.mode != b->run.mode && a->run.mode != PV_MODE_UNKNOWN &&
        b->run.mode != PV_MODE_UNKNOWN)
        return pv_error_remedy(
            pv_error_new(PV_UNSUPPORTED, "'%s' is in %s mode and '%s' in %s mode", a->name,
                         pv_mode_names[a->run.mode], b->name, pv_mode_names[b->run.mode]),
            "record both in one mode, or narrow a wall recording to the other's with --mode");
    if (a->run.is_uncounted || b->run.is_uncounted)
        return pv_error_remedy(pv_error_new(PV_ABSENT, "'%s' does not tell its number of samples",
                                            (a->run.is_uncounted ? a : b)->name),
                               "leave out --value, or choose another");
    if (!a->run.samples || !b->run.samples)
        return pv_error_remedy(
            pv_error_new(PV_ABSENT, "'%s' has no samples to compare",
                         (a->run.samples ? b : a)->name),
            "loosen any filters, or record for longer, or with --mode wall if the program waits");
    if (comparison->measure == PV_MEASURE_TIME && !a->run.rate != !b->run.rate)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "'%s' does not tell its rate",
                                            (a->run.rate ? b : a)->name),
                               "use --by share or, if the rates are the same, convert both to raw");
    return NULL;
}

/* Other values could make too many together. */
static void keep_shown_value(struct pv_profile *profile)
{
    size_t kept = 0;
    for (pv_value_id id = PV_FIRST_STORED_VALUE; id < pv_values_end(profile); id++) {
        struct pv_value_column *column = &profile->values.items[id - PV_FIRST_STORED_VALUE];
        if (id == profile->shown_value)
            profile->values.items[kept++] = *column;
        else
            PV_ARRAY_RELEASE(&column->by_total);
    }
    profile->values.count = kept;
    profile->shown_value = kept ? PV_FIRST_STORED_VALUE : PV_VALUE_SAMPLES;
}

/* Merging gives both sides the same ids. It must not add their totals together, nor mind their
 * rates, as each side keeps its own run. */
static struct pv_error *join(struct pv_comparison *comparison, struct pv_profile *profiles)
{
    struct pv_profile *both = &comparison->both;
    pv_profile_init(both, PV_DETAIL_STACKS);
    PV_AUTO(pv_sum) sum = {.whole = both};
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        pv_hot_lines_init(&comparison->sides[side].hot, &profiles[side]);
        profiles[side].run = (struct pv_run){0};
        size_t earlier = both->totals.count;
        keep_shown_value(&profiles[side]);
        PV_TRY(pv_sum_add(&sum, &profiles[side]));
        pv_map_clear(&both->total_indexes);
        comparison->sides[side].total_count = both->totals.count - earlier;
    }
    pv_checkouts_unite(both, comparison->sides[PV_BEFORE].total_count);
    return NULL;
}

/* A longer window is no slower program. */
static void match_lengths(struct pv_comparison *comparison, const struct pv_profile *profiles)
{
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        if (!profiles[side].coverage.intervals.count || !profiles[side].run.duration)
            return;
    comparison->stretch =
        (double)profiles[PV_BEFORE].run.duration / (double)profiles[PV_AFTER].run.duration;
    comparison->sides[PV_AFTER].seconds *= comparison->stretch;
}

enum pv_measure pv_comparison_usual_measure(const struct pv_profile profiles[PV_SIDE_COUNT])
{
    const struct pv_run *a = &profiles[PV_BEFORE].run, *b = &profiles[PV_AFTER].run;
    if (pv_heap_is_shown(&profiles[PV_BEFORE]))
        return PV_MEASURE_TIME;
    return a->is_complete && b->is_complete && a->rate && b->rate ? PV_MEASURE_TIME
                                                                  : PV_MEASURE_SHARE;
}

struct pv_error *pv_comparison_init(struct pv_comparison *comparison,
                                    struct pv_profile profiles[PV_SIDE_COUNT],
                                    char *const names[PV_SIDE_COUNT], const struct pv_view *view,
                                    enum pv_measure measure)
{
    *comparison = (struct pv_comparison){.measure = measure};
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        /* Time is samples in another unit, and only those tell their noise. */
        if (profiles[side].shown_value == PV_VALUE_TIME)
            profiles[side].shown_value = PV_VALUE_SAMPLES;
    }
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        match_time(&profiles[side], &profiles[!side]);
        uint64_t idle_samples = drop_idle(&profiles[side]);
        comparison->sides[side] = side_of(&profiles[side], names[side]);
        comparison->sides[side].idle_samples = idle_samples;
    }
    match_lengths(comparison, profiles);
    PV_TRY(check_values(comparison, profiles));
    if (profiles->shown_value == PV_VALUE_SAMPLES)
        PV_TRY(check_sides(comparison));
    pv_captions_init(&comparison->captions, &comparison->both, view, PV_ESCAPE_TERMINAL);
    return join(comparison, profiles);
}

void pv_comparison_release(struct pv_comparison *comparison)
{
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        pv_hot_lines_release(&comparison->sides[side].hot);
    pv_captions_release(&comparison->captions);
    pv_profile_release(&comparison->both);
}

void pv_comparison_tree(struct pv_comparison *comparison, enum pv_side side, uint32_t most_frames,
                        struct pv_tree *tree)
{
    size_t border = comparison->sides[PV_BEFORE].total_count;
    pv_tree_build_counting(tree, &comparison->captions, most_frames, side == PV_BEFORE ? 0 : border,
                           side == PV_BEFORE ? border : SIZE_MAX);
}

double pv_comparison_weight(const struct pv_comparison *comparison, enum pv_measure measure,
                            enum pv_side side)
{
    const struct pv_comparison_side *sides = comparison->sides;
    if (measure == PV_MEASURE_SHARE)
        return 100 / (double)sides[side].sum;
    bool has_rates = pv_comparison_has_noise(comparison) && sides[PV_BEFORE].run.rate &&
                     sides[PV_AFTER].run.rate;
    double ratio = has_rates ? sides[side].seconds / sides[PV_BEFORE].seconds : 1;
    return 100 * ratio / (double)sides[PV_BEFORE].sum;
}

/* Threads may move in step, so the samples of one tick count as a single draw. */
static double reach_of(const struct pv_comparison_side *side, enum pv_measure measure,
                       uint64_t count, enum pv_direction direction, double strictness)
{
    struct pv_draws draws = {
        .hits = (double)count / side->crowding,
        .tries = measure == PV_MEASURE_SHARE ? (double)side->run.samples / side->crowding : 0,
    };
    return pv_noise_reach(draws, direction, strictness) * side->crowding;
}

/* Each side's reach towards the other, added as independent errors are (Newcombe's method). */
struct pv_change pv_comparison_change(const struct pv_comparison *comparison,
                                      enum pv_measure measure, const uint64_t counts[PV_SIDE_COUNT],
                                      double strictness)
{
    struct pv_change change = {0};
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        change.values[side] =
            (double)counts[side] * pv_comparison_weight(comparison, measure, side);
    change.difference = change.values[PV_AFTER] - change.values[PV_BEFORE];
    /* Equal shares of unequal numbers of samples can differ in their last bit. */
    if (fabs(change.difference) < 1e-12 * change.values[PV_BEFORE])
        change.difference = 0;
    for (int side = 0; side < PV_SIDE_COUNT && pv_comparison_has_noise(comparison); side++) {
        bool is_lower = (side == PV_BEFORE) == (change.difference >= 0);
        double reach = reach_of(&comparison->sides[side], measure, counts[side],
                                is_lower ? PV_UP : PV_DOWN, strictness);
        change.noise = hypot(change.noise, reach * pv_comparison_weight(comparison, measure, side));
    }
    return change;
}

struct pv_change pv_comparison_change_within(const struct pv_comparison *comparison,
                                             const uint64_t wholes[PV_SIDE_COUNT],
                                             const uint64_t counts[PV_SIDE_COUNT],
                                             double strictness)
{
    struct pv_comparison narrowed = *comparison; /* a view that owns nothing */
    for (int i = 0; i < PV_SIDE_COUNT && comparison->measure == PV_MEASURE_SHARE; i++) {
        struct pv_comparison_side *side = &narrowed.sides[i];
        side->crowding = PV_MAX(side->crowding * (double)wholes[i] / (double)side->sum, 1);
        side->sum = side->run.samples = wholes[i];
    }
    return pv_comparison_change(&narrowed, comparison->measure, counts, strictness);
}

void pv_comparison_describe(const struct pv_comparison *comparison, enum pv_measure measure,
                            double percent, enum pv_compared_figure figure, struct pv_text *text)
{
    const struct pv_comparison_side *before = &comparison->sides[PV_BEFORE];
    double samples = percent / 100 * (double)before->sum;
    if (figure == PV_FIGURE_DIFFERENCE && percent >= 0)
        pv_text_add(text, "+");
    if (measure == PV_MEASURE_SHARE)
        pv_text_printf(text, "%.1f%s", percent, figure == PV_FIGURE_VALUE ? "%" : " points");
    else if (!pv_comparison_has_noise(comparison))
        pv_values_format(pv_values_type(&comparison->both, comparison->both.shown_value).unit,
                         samples, text);
    else if (before->run.rate)
        pv_text_printf(text, "%.*fs", before->run.rate > 100 ? 3 : 2, samples * before->seconds);
    else
        pv_text_printf(text, "%.0f", samples);
}

void pv_comparison_describe_idle(const struct pv_comparison *comparison, struct pv_text *text)
{
    uint64_t a = comparison->sides[PV_BEFORE].idle_samples;
    uint64_t b = comparison->sides[PV_AFTER].idle_samples;
    if (a || b)
        pv_text_printf(
            text, "Left out as idle: %" PRIu64 " more samples of A, and %" PRIu64 " of B.", a, b);
}

const char *pv_comparison_measure_name(const struct pv_comparison *comparison)
{
    bool is_amount = comparison->measure == PV_MEASURE_TIME && !pv_comparison_has_noise(comparison);
    return is_amount ? "amount" : pv_measure_names[comparison->measure];
}
