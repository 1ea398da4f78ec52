#include "profile/analysis/tally.h"
#include "profile/example.h"
#include "unit.h"

static void assert_rows(const struct pv_tally *tally, const struct pv_tally_group *group,
                        enum pv_grain grain, const char *expected)
{
    PV_AUTO(pv_text) text = {0};
    PV_EACH (row, &group->tables[grain].rows) {
        pv_text_add(&text, pv_captions_get(&tally->captions[grain], row->caption)->text);
        for (int period = 0; period < PV_PERIOD_COUNT; period++)
            pv_text_printf(&text, " %d/%d", (int)row->figures.of[period][PV_FIGURE_OWN],
                           (int)row->figures.of[period][PV_FIGURE_TOTAL]);
        pv_text_add(&text, "\n");
    }
    ck_assert_str_eq(pv_text_string(&text), expected);
}

UNIT_TEST(test_tally_keeps_the_latest_apart_from_the_sum)
{
    PV_AUTO(pv_profile) profile = {0};
    PV_AUTO(pv_tally) tally = {0};
    example_init(&profile);
    pv_tally_init(&tally, &profile, &(struct pv_view){0}, NULL);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:2 f:3 f:4"), 5);
    pv_tally_update(&tally);
    example_run(&profile, CHILD_THREAD, example_stack(&profile, "main:2"), 2);
    pv_tally_update(&tally);

    assert_rows(&tally, &tally.all, PV_GRAIN_FUNCTION,
                "f (app.py:1) 0/0 5/5\nmain (app.py:1) 2/2 2/7\n");
    assert_rows(&tally, pv_tally_thread(&tally, MAIN_THREAD), PV_GRAIN_LINE,
                "f (app.py:4) 0/0 5/5\nf (app.py:3) 0/0 0/5\nmain (app.py:2) 0/0 0/5\n");
    ck_assert_uint_eq(tally.runs[PV_PERIOD_LATEST].ticks, 2);
    ck_assert_uint_eq(tally.runs[PV_PERIOD_ALL].ticks, 7);
}

UNIT_TEST(test_tally_of_endless_brief_threads_stays_small_and_complete)
{
    PV_AUTO(pv_profile) profile = {0};
    PV_AUTO(pv_tally) tally = {0};
    example_init(&profile);
    pv_tally_init(&tally, &profile, &(struct pv_view){0}, NULL);
    pv_stack_id stack = example_stack(&profile, "serve:2");
    example_run(&profile, MAIN_THREAD, stack, 2);
    for (int tid = 100; tid < 2100; tid++) {
        example_run(&profile,
                    pv_profile_add_thread(&profile, (struct pv_profile_thread){.tid = tid}), stack,
                    1);
        pv_tally_update(&tally);
    }
    ck_assert_uint_lt(tally.threads.count, 300);
    ck_assert_uint_eq(pv_tally_thread(&tally, MAIN_THREAD)->samples[PV_PERIOD_ALL], 2);
    assert_rows(&tally, &tally.all, PV_GRAIN_FUNCTION, "serve (app.py:1) 1/1 2002/2002\n");
}
