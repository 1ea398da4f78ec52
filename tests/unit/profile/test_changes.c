#include <math.h>

#include "base/alloc.h"
#include "profile/analysis/changes.h"
#include "profile/analysis/noise.h"
#include "profile/example.h"
#include "unit.h"

struct pair {
    struct pv_profile profiles[PV_SIDE_COUNT];
    struct pv_comparison comparison;
    struct pv_changes changes;
};

static void pair_release(struct pair *pair)
{
    pv_changes_release(&pair->changes);
    pv_comparison_release(&pair->comparison);
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        pv_profile_release(&pair->profiles[side]);
}

static void pair_init(struct pair *pair)
{
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        example_init(&pair->profiles[side]);
}

static void add(struct pair *pair, enum pv_side side, const char *frames, int count)
{
    struct pv_profile *profile = &pair->profiles[side];
    example_run(profile, MAIN_THREAD, example_stack(profile, frames), count);
}

static void compare(struct pair *pair, enum pv_measure measure)
{
    ck_assert_ptr_null(pv_comparison_init(&pair->comparison, pair->profiles, (char *[]){"a", "b"},
                                          &(struct pv_view){.lines = PV_LINES_NONE}, measure));
    pv_changes_init(&pair->changes, &pair->comparison, measure);
}

UNIT_TEST(test_reach_of_no_hits_has_its_closed_form)
{
    ck_assert_double_eq_tol(pv_noise_reach((struct pv_draws){0, 0}, PV_UP, 7), 7, 1e-4);
    ck_assert_double_eq_tol(pv_noise_reach((struct pv_draws){0, 20}, PV_UP, 7),
                            20 * (1 - exp(-7.0 / 20)), 1e-4);
    ck_assert_double_eq(pv_noise_reach((struct pv_draws){0, 20}, PV_DOWN, 7), 0);
    ck_assert_double_eq(pv_noise_reach((struct pv_draws){20, 20}, PV_UP, 7), 0);
}

UNIT_TEST(test_reach_of_many_hits_is_that_of_the_normal_curve)
{
    /* A strictness of 8 is four standard deviations, of 5000 here. */
    ck_assert_double_eq_tol(pv_noise_reach((struct pv_draws){5e7, 1e8}, PV_DOWN, 8), 20000, 1);
}

/* Of 200 functions, a few are hot and most get a sample or none. */
static bool raises_false_alarm(unsigned short *seed, int samples_before, int samples_after)
{
    PV_AUTO(pair) pair = {0};
    pair_init(&pair);
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        int counts[200] = {0};
        for (int left = side == PV_BEFORE ? samples_before : samples_after; left > 0; left--)
            counts[(int)(200 * pow(erand48(seed), 6))]++;
        for (size_t i = 0; i < PV_COUNT(counts); i++) {
            PV_AUTO_FREE char *frames = pv_sprintf("main:2 f%zu:3", i);
            add(&pair, side, frames, counts[i]);
        }
    }
    compare(&pair, PV_MEASURE_SHARE);
    PV_EACH (function, &pair.changes.ranked)
        if (pv_change_is_sure(&function->change))
            return true;
    return false;
}

UNIT_TEST(test_samples_of_one_program_seldom_differ_beyond_noise)
{
    unsigned short seed[3] = {1, 2, 3};
    int alarms = 0;
    for (int i = 0; i < 100; i++)
        alarms += raises_false_alarm(seed, 500, 500) + raises_false_alarm(seed, 3000, 30);
    ck_assert_int_le(alarms, 2);
}

UNIT_TEST(test_time_goes_by_the_rate_that_was_achieved)
{
    PV_AUTO(pair) pair = {0};
    pair_init(&pair);
    add(&pair, PV_BEFORE, "main:2", 1000);
    add(&pair, PV_AFTER, "main:9", 3000);
    struct pv_run *after = &pair.profiles[PV_AFTER].run;
    after->rate = 1000;
    after->duration = 15 * PV_SECOND;
    compare(&pair, PV_MEASURE_TIME);
    ck_assert_double_eq_tol(pair.changes.whole.difference, 50, 1e-9);
}

UNIT_TEST(test_threads_in_step_are_no_more_evidence_than_one)
{
    PV_AUTO(pair) pair = {0};
    pair_init(&pair);
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        add(&pair, side, "wait:2", side == PV_BEFORE ? 5000 : 6000);
        add(&pair, side, "work:2", side == PV_BEFORE ? 5000 : 4000);
        pair.profiles[side].run.ticks = 100;
    }
    compare(&pair, PV_MEASURE_SHARE);
    ck_assert_int_eq(pv_changes_check(&pair.changes, 0), PV_LIMIT_UNSURE);
}
