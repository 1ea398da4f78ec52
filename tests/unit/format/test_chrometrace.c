#include "base/text.h"
#include "format/table.h"
#include "profile/example.h"
#include "unit.h"

/* Each event is "PHASE NAME MILLISECONDS". */
static void assert_slices(const struct pv_profile *profile, const char *expected)
{
    json_auto_t *events = example_json(pv_chrometrace_write, profile, (struct pv_view){0});
    PV_AUTO(pv_text) text = {0};
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *phase = "", *name = "";
        int time = 0;
        json_unpack(json_array_get(events, i), "{s:s,s:s,s:i}", "ph", &phase, "name", &name, "ts",
                    &time);
        if (*phase != 'M')
            pv_text_printf(&text, "%s %s %d, ", phase, name, time / 1000);
    }
    ck_assert_str_eq(pv_text_string(&text), expected);
}

static void sample_at(struct pv_profile *profile, pv_thread_id thread, int milliseconds,
                      const char *frames)
{
    struct pv_sample sample = {
        .time = milliseconds * PV_MILLISECOND, .thread = thread, .weight = 1};
    sample.stack = example_stack(profile, frames);
    pv_profile_add_sample(profile, &sample);
}

UNIT_TEST(test_slice_lasts_while_its_frame_stays)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    assert_slices(&profile, "");
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "a b c"), 2);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "a d"), 1);
    assert_slices(&profile, "B a 0, B b 0, B c 0, E c 20, E b 20, B d 20, E d 30, E a 30, ");
}

UNIT_TEST(test_sleep_ends_a_slice_but_jitter_does_not)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    sample_at(&profile, MAIN_THREAD, 0, "a");
    sample_at(&profile, MAIN_THREAD, 14, "a");
    sample_at(&profile, MAIN_THREAD, 30, "a");
    assert_slices(&profile, "B a 0, E a 24, B a 30, E a 40, ");
}

UNIT_TEST(test_rate_that_was_not_kept_does_not_break_slices)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "a"), 100);
    profile.run.rate *= 10;
    assert_slices(&profile, "B a 0, E a 1000, ");
}

UNIT_TEST(test_slices_do_not_overlap_across_exec)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    pv_thread_id successor = pv_profile_add_thread(&profile, profile.threads.items[MAIN_THREAD]);
    sample_at(&profile, MAIN_THREAD, 4, "a");
    sample_at(&profile, successor, 10, "b");
    assert_slices(&profile, "B a 4, E a 10, B b 10, E b 20, ");
}

UNIT_TEST(test_events_name_processes_threads_and_source_lines)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    sample_at(&profile, NAMELESS_THREAD, 0, "f:3 " HOSTILE_NAME);
    json_auto_t *events = example_json(pv_chrometrace_write, &profile, (struct pv_view){0});
    assert_json(json_array_get(events, 1), "{'ph':'M','cat':'pitviper','pid':20,'tid':20,'ts':0,"
                                           "'name':'process_name','args':{'name':'worker'}}");
    assert_json(json_array_get(events, 2), "{'ph':'M','cat':'pitviper','pid':10,'tid':10,'ts':0,"
                                           "'name':'thread_name','args':{'name':'MainThread'}}");
    assert_json(json_array_get(events, 3),
                "{'ph':'B','cat':'pitviper','pid':10,'tid':11,'ts':0,"
                "'name':'f','args':{'filename':'/srv/app.py','line':3}}");
}
