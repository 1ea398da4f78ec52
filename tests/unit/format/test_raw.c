#include "format/table.h"
#include "profile/example.h"
#include "unit.h"

static void assert_raw(const struct pv_profile *profile, struct pv_view view, const char *expected)
{
    PV_AUTO_FREE char *text = example_text(pv_raw_write, profile, view);
    ck_assert_str_eq(text, expected);
}

UNIT_TEST(test_frames_that_read_alike_merge)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    struct pv_frame entry = example_frame(&profile, "f", 3);
    entry.is_entry = true;
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "f:4"), 4);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "f:3"), 1);
    example_run(&profile, CHILD_THREAD, example_call(&profile, 0, entry), 2);

    assert_raw(&profile, (struct pv_view){0}, "f (app.py:3) 3\nf (app.py:4) 4\n");
    assert_raw(&profile, (struct pv_view){.lines = PV_LINES_FUNCTION}, "f (app.py:1) 7\n");
    assert_raw(&profile, (struct pv_view){.lines = PV_LINES_NONE, .full_filenames = true},
               "f (/srv/app.py) 7\n");
}

UNIT_TEST(test_processes_and_the_thread_come_before_the_stack)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "[truncated] f:3"), 1);
    example_run(&profile, CHILD_THREAD, example_stack(&profile, "f:3"), 2);
    assert_raw(&profile, (struct pv_view){.threads = true, .processes = true},
               "process 10:\"python app.py\";process 20:\"worker\";thread (20);f (app.py:3) 2\n"
               "process 10:\"python app.py\";thread (10): MainThread;[truncated];f (app.py:3) 1\n");
}

UNIT_TEST(test_native_frame_without_a_file_names_its_library)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    struct pv_frame frame = {.name = pv_profile_add_string(&profile, "read")};
    frame.module = pv_profile_add_string(&profile, "/lib/libc.so.6");
    frame.kind = PV_FRAME_NATIVE;
    example_run(&profile, MAIN_THREAD, example_call(&profile, 0, frame), 1);
    assert_raw(&profile, (struct pv_view){.full_filenames = true}, "read (libc.so.6) 1\n");
}

UNIT_TEST(test_hostile_name_stays_one_frame_on_one_line)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, HOSTILE_NAME), 1);
    assert_raw(&profile, (struct pv_view){0}, "</script>]]>\\x3b\\x0a\\x1b[2J\"\\\\xff蛇 1\n");
}

UNIT_TEST(test_no_sample_gives_no_line_but_an_empty_stack_does)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    assert_raw(&profile, (struct pv_view){0}, "");
    example_run(&profile, MAIN_THREAD, 0, 2);
    assert_raw(&profile, (struct pv_view){0}, "[no frames] 2\n");
}

UNIT_TEST(test_very_deep_stack_is_written_whole)
{
    const size_t depth = 200000;
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    pv_stack_id stack = 0;
    for (size_t i = 0; i < depth; i++)
        stack = example_call(&profile, stack, example_frame(&profile, "f", 3));
    example_run(&profile, MAIN_THREAD, stack, 1);
    PV_AUTO_FREE char *text = example_text(pv_raw_write, &profile, (struct pv_view){0});
    ck_assert_uint_eq(strlen(text), depth * strlen("f (app.py:3);") + strlen("1\n"));
}
