#include "format/table.h"
#include "profile/example.h"
#include "unit.h"

static json_t *frames_of(const json_t *file)
{
    return json_object_get(json_object_get(file, "shared"), "frames");
}

UNIT_TEST(test_each_sampled_thread_has_a_profile_in_order_of_time)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "f:3"), 1);
    example_run(&profile, CHILD_THREAD, example_stack(&profile, "f:3"), 1);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "f:3 [unreadable]"), 2);
    json_auto_t *file = example_json(pv_speedscope_write, &profile, (struct pv_view){0});

    assert_json(json_object_get(file, "profiles"),
                "[{'type':'sampled','name':'Thread 10 \\'MainThread\\'','unit':'seconds',"
                "'startValue':0.0,'endValue':0.03,'samples':[[0],[0,1],[0,1]],"
                "'weights':[0.01,0.01,0.01]},"
                "{'type':'sampled','name':'Thread 20 \\'\\'','unit':'seconds',"
                "'startValue':0.0,'endValue':0.01,'samples':[[0]],'weights':[0.01]}]");
    assert_json(frames_of(file), "[{'name':'f','file':'/srv/app.py','line':3,'col':null},"
                                 "{'name':'[unreadable]','file':'','line':0,'col':null}]");
}

UNIT_TEST(test_speedscope_frames_merge_without_lines_and_keep_hostile_names)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, HOSTILE_NAME ":3"), 1);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, HOSTILE_NAME ":4"), 1);
    json_auto_t *file =
        example_json(pv_speedscope_write, &profile, (struct pv_view){.lines = PV_LINES_NONE});
    assert_json(frames_of(file), "[{'name':'</script>]]>;\\n\\u001b[2J\\'\\\\\\\\xff蛇',"
                                 "'file':'/srv/app.py','line':null,'col':null}]");
}

UNIT_TEST(test_speedscope_file_without_samples_is_valid)
{
    PV_AUTO(pv_profile) profile = {0};
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    json_auto_t *file = example_json(pv_speedscope_write, &profile, (struct pv_view){0});
    assert_json(json_object_get(file, "profiles"), "[]");
    assert_json(frames_of(file), "[]");
}
