#include <string.h>

#include "profile/example.h"
#include "unit.h"

static uint64_t count_before(const struct pv_histogram *bins, uint32_t total, int64_t time)
{
    uint64_t count = 0;
    PV_EACH (cell, &bins->cells)
        count += cell->total == total && cell->bin * bins->width < time ? cell->amount : 0;
    return count;
}

UNIT_TEST(test_long_run_keeps_every_sample_in_few_cells)
{
    const int ticks = 1 << 19;
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    profile.detail = PV_DETAIL_BINS;
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "early:1"), ticks);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "late:1"), ticks);

    ck_assert_uint_eq(profile.timeline.count, 0);
    ck_assert_uint_eq(profile.bins.cells.count, PV_MOST_BINS);
    ck_assert_uint_eq(count_before(&profile.bins, 0, ticks * EXAMPLE_PERIOD), ticks);
    ck_assert_uint_eq(count_before(&profile.bins, 1, ticks * EXAMPLE_PERIOD), 0);
    ck_assert_uint_eq(count_before(&profile.bins, 1, INT64_MAX), ticks);
}

UNIT_TEST(test_cells_are_bounded_with_many_totals_and_times_in_any_order)
{
    enum {
        TOTALS = 1000,
        ROUNDS = 1500
    };
    PV_AUTO(pv_histogram) bins = {.width = 1};
    for (int64_t round = 0; round < ROUNDS; round++)
        for (uint32_t total = 0; total < TOTALS; total++)
            pv_histogram_add(&bins, round * 617 % ROUNDS,
                             (struct pv_cell){.total = total, .amount = 1});
    ck_assert_uint_le(bins.cells.count, PV_MOST_CELLS + TOTALS);
    ck_assert_uint_eq(count_before(&bins, TOTALS - 1, INT64_MAX), ROUNDS);
}

UNIT_TEST(test_merged_bins_take_the_coarser_width_and_new_totals)
{
    PV_AUTO(pv_histogram) whole = {.width = 10};
    PV_AUTO(pv_histogram) part = {.width = 40, .origin = 1000};
    pv_histogram_add(&whole, 75, (struct pv_cell){.total = 0, .amount = 1});
    pv_histogram_add(&part, 1085, (struct pv_cell){.total = 0, .amount = 2});
    pv_histogram_add(&part, 1085, (struct pv_cell){.total = 0, .type = 2, .amount = 9});
    pv_histogram_add(&part, 1085, (struct pv_cell){.total = 1, .amount = 4});
    pv_histogram_merge(&whole, &part, 400, (const uint32_t[]){5, PV_NO_TOTAL});

    const struct pv_cell expected[] = {{0, 1, 0, 1}, {5, 12, 0, 2}, {5, 12, 2, 9}};
    ck_assert_int_eq(whole.width, 40);
    ck_assert_uint_eq(whole.cells.count, PV_COUNT(expected));
    ck_assert(memcmp(whole.cells.items, expected, sizeof(expected)) == 0);
}
