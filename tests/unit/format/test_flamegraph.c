#include "format/table.h"
#include "profile/example.h"
#include "unit.h"

static char *draw(const struct pv_profile *profile)
{
    return example_text(pv_flamegraph_write, profile, (struct pv_view){0});
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0, size = strlen(part);
    for (; *text; text++)
        count += *text == *part && strncmp(text, part, size) == 0;
    return count;
}

UNIT_TEST(test_boxes_have_titles_and_lie_side_by_side)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:2 b:4"), 3);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:2 a:3"), 1);
    profile.run.losses[PV_LOSS_UNREADABLE] = 7;
    PV_AUTO_FREE char *svg = draw(&profile);
    assert_contains(svg, "<title>all (4 samples, 100.00%)</title>");
    assert_contains(svg, "<title>a (app.py:3) (1 samples, 25.00%)</title><rect x=\"16.00\"");
    assert_contains(svg, "<title>b (app.py:4) (3 samples, 75.00%)</title><rect x=\"308.00\"");
    assert_contains(svg, "4 samples in 0.0 s · cpu mode · 100 Hz · <tspan>7 stacks could not");
}

UNIT_TEST(test_names_cannot_become_markup)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    profile.run.command = pv_profile_add_string(&profile, HOSTILE_NAME);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, HOSTILE_NAME ":3"), 1);
    PV_AUTO_FREE char *svg = draw(&profile);
    ck_assert_uint_eq(count_of(svg, "</script>"), 1);
    ck_assert_uint_eq(count_of(svg, "]]>"), count_of(svg, "<![CDATA["));
    ck_assert_ptr_null(strpbrk(svg, "\x1b\xff"));
    ck_assert_uint_eq(count_of(svg, "蛇"), 4);
}

UNIT_TEST(test_graph_without_samples_says_so)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    PV_AUTO_FREE char *svg = draw(&profile);
    assert_contains(svg, "No samples. To see where the program waits");
    assert_lacks(svg, "<title>");
}

UNIT_TEST(test_deep_recursion_stays_small_and_keeps_its_leaf)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    pv_stack_id stack = 0;
    for (int depth = 0; depth < 20000; depth++) {
        stack = example_call(&profile, stack, example_frame(&profile, "f", 3));
        example_run(&profile, MAIN_THREAD, stack, 1);
    }
    example_run(&profile, MAIN_THREAD,
                example_call(&profile, stack, example_frame(&profile, "leaf", 4)), 20000);
    PV_AUTO_FREE char *svg = draw(&profile);
    ck_assert_uint_lt(count_of(svg, "<title>"), 400);
    assert_contains(svg, "<title>leaf (app.py:4) (20000 samples, 50.00%)");
}

UNIT_TEST(test_rarest_of_very_many_frames_are_left_out_with_a_note)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    for (int line = 1; line <= 50000; line++)
        example_run(&profile, MAIN_THREAD,
                    example_call(&profile, 0, example_frame(&profile, "rare", line)), 1);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "usual:3"), 50000);
    PV_AUTO_FREE char *svg = draw(&profile);
    ck_assert_uint_eq(count_of(svg, "<title>"), 2);
    assert_contains(svg, "(50000 samples, 50.00%)</title><rect x=\"600.00\"");
    assert_contains(svg, "Frames of fewer than 2 samples are left out");
}
