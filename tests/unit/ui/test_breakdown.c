#include "profile/example.h"
#include "profile/model/values.h"
#include "ui/breakdown.h"
#include "unit.h"

static void print_two_rows(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(pv_hot_lines) hot = {0};
    pv_hot_lines_init(&hot, profile);
    pv_breakdown_print(out, &hot, view, 2);
}

static void add(struct pv_profile *profile, const char *frames, struct pv_total total)
{
    total.stack = example_stack(profile, frames);
    pv_profile_add_total(profile, &total);
}

UNIT_TEST(test_split_leaves_out_suspended_tasks_and_owns_up_to_what_it_did_not_see)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    add(&profile, "f:1", (struct pv_total){.count = 10});
    add(&profile, "f:2", (struct pv_total){.count = 60, .category = PV_CATEGORY_IO});
    add(&profile, "f:3",
        (struct pv_total){.count = 30, .category = PV_CATEGORY_PYTHON, .state = PV_SAMPLE_ROUGH});
    add(&profile, "f:4", (struct pv_total){.count = 900, .state = PV_SAMPLE_SUSPENDED});
    PV_AUTO_FREE char *text = example_text(print_two_rows, &profile, (struct pv_view){0});
    ck_assert_str_eq(text, "Time: 30% Python, 60% I/O, 10% unknown.\n"
                           "In 30% of the samples only the GIL told Python from native code.\n\n");
}

UNIT_TEST(test_holders_of_the_gil_are_ranked_by_their_python_stack)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    struct pv_total blocking = {.count = 30, .state = PV_SAMPLE_BLOCKS_OTHERS};
    add(&profile, "\x1b:9", blocking);
    add(&profile, "a:1 b:2 c:3 hog:4", blocking);
    add(&profile, "a:1 b:2 c:3 hog:4 [gc]", blocking);
    add(&profile, "rare:5", (struct pv_total){.count = 10, .state = PV_SAMPLE_BLOCKS_OTHERS});
    add(&profile, "alone:6", (struct pv_total){.count = 800, .state = PV_SAMPLE_HOLDS_GIL});
    add(&profile, "w:7", (struct pv_total){.count = 100, .category = PV_CATEGORY_GIL_WAIT});
    PV_AUTO_FREE char *text = example_text(print_two_rows, &profile, (struct pv_view){0});
    assert_contains(text, "waited:\n"
                          "   60.0%  hog (app.py:4) < c (app.py:3) < b (app.py:2) < a (app.py:1)\n"
                          "   30.0%  \\x1b (app.py:9)\n\n");
}

UNIT_TEST(test_memory_shows_the_largest_process_and_the_stacks_that_grew)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    const struct pv_resident readings[] = {
        {0, 0, 5 << 20}, {0, 1, 2 << 20}, {1, 1, 9 << 20}, {2, 1, 3 << 20}};
    for (size_t i = 0; i < PV_COUNT(readings); i++)
        PV_PUSH(&profile.resident, readings[i]);
    add(&profile, "main:1 load:2", (struct pv_total){.count = 1});
    pv_values_add(
        &profile, 0,
        (struct pv_value){pv_values_define(&profile, PV_MEMORY_GROWTH, "bytes"), 7 << 20});
    add(&profile, "main:1 spin:3", (struct pv_total){.count = 99});
    PV_AUTO_FREE char *text = example_text(print_two_rows, &profile, (struct pv_view){0});
    ck_assert_str_eq(text, "Resident size of the largest process, 20: 2.0 MiB at first, 9.0 at "
                           "most, 3.0 at last.\nMemory grew under:\n"
                           "       7.0 MiB  load (app.py:2) < main (app.py:1)\n\n");
}
