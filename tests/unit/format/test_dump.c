#include "format/dump/dump.h"
#include "profile/example.h"
#include "unit.h"

static void write_plain(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    pv_dump_write_text(out, profile, view, false);
}

static void write_coloured(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    pv_dump_write_text(out, profile, view, true);
}

static void take_moment(struct pv_profile *profile, const char *main_frames)
{
    example_init(profile);
    example_run(profile, MAIN_THREAD, example_stack(profile, main_frames), 1);
    example_run(profile, NAMELESS_THREAD, 0, 1);
    example_run(profile, CHILD_THREAD, example_stack(profile, "[unreadable]"), 1);
    profile->timeline.items[MAIN_THREAD].state |= PV_SAMPLE_HOLDS_GIL;
    profile->timeline.items[NAMELESS_THREAD].state = 0;
}

UNIT_TEST(test_text_lists_oldest_thread_and_leaf_frame_first)
{
    PV_AUTO(pv_profile) profile = {0};
    take_moment(&profile, "main:2 work:7");
    PV_AUTO_FREE char *text = example_text(write_plain, &profile, (struct pv_view){0});
    ck_assert_str_eq(
        text, "Process 10: python app.py\nPython v3.12.1 (/bin/python)\n\n"
              "Thread 10 (active+gil): \"MainThread\"\n    work (app.py:7)\n    main (app.py:2)\n"
              "Thread 11 (idle)\n\n"
              "--------------------------------------------------------------------------------\n"
              "Process 20: worker\n/bin/python\nParent Process 10: python app.py\n\n"
              "Thread 20 (active)\n    [unreadable]\n");
}

UNIT_TEST(test_only_our_own_escapes_reach_the_terminal)
{
    PV_AUTO(pv_profile) profile = {0};
    take_moment(&profile, HOSTILE_NAME ":3");
    PV_AUTO_FREE char *text = example_text(write_coloured, &profile, (struct pv_view){0});
    assert_contains(text, "\x1b[32m</script>]]>;\\x0a\\x1b[2J");
}

UNIT_TEST(test_json_lists_newest_thread_first_with_py_spy_keys)
{
    PV_AUTO(pv_profile) profile = {0};
    take_moment(&profile, "work:7");
    json_auto_t *threads = example_json(pv_dump_write_json, &profile, (struct pv_view){0});
    assert_json(json_array_get(threads, 0), "{'pid':10,'host':null,'rank':null,'thread_id':1100,'"
                                            "thread_name':null,'os_thread_id':11,'active':false,"
                                            "'owns_gil':false,'waits_for':null,'deadlocked':false,"
                                            "'frames':[],'process_info':null}");
    assert_json(json_object_get(json_array_get(threads, 1), "frames"),
                "[{'name':'work','filename':'/srv/app.py','module':null,'short_filename':'app.py',"
                "'line':7,'locals':null,'is_entry':false,'is_shim_entry':false}]");
}

UNIT_TEST(test_json_gives_ancestors_when_processes_are_shown)
{
    PV_AUTO(pv_profile) profile = {0};
    take_moment(&profile, HOSTILE_NAME);
    json_auto_t *threads =
        example_json(pv_dump_write_json, &profile, (struct pv_view){.processes = true});
    assert_json(json_object_get(json_array_get(threads, 2), "process_info"),
                "{'pid':20,'command_line':'worker',"
                "'parent':{'pid':10,'command_line':'python app.py','parent':null}}");
}

UNIT_TEST(test_dump_leaves_out_processes_without_samples)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    PV_AUTO_FREE char *text = example_text(write_plain, &profile, (struct pv_view){0});
    json_auto_t *threads = example_json(pv_dump_write_json, &profile, (struct pv_view){0});
    ck_assert_str_eq(text, "");
    assert_json(threads, "[]");
}
