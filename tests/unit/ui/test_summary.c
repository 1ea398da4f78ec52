#include "profile/example.h"
#include "ui/summary.h"
#include "unit.h"

static void print_summary(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    pv_summary_print(out, profile, view,
                     (struct pv_summary_end){.path = "out.svg", .format_name = "flamegraph"});
}

static char *summarise(const struct pv_profile *profile)
{
    return example_text(print_summary, profile, (struct pv_view){0});
}

UNIT_TEST(test_summary_of_a_healthy_run_is_short)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:2 f:3 \x1b:4"), 75);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:2 f:3 f:4"), 25);
    PV_AUTO_FREE char *text = summarise(&profile);
    ck_assert_str_eq(text, "\nHottest lines:\n"
                           "  100.0%  \\x1b (app.py:4)\n\n"
                           "     own   total  function\n"
                           "   75.0%   75.0%  \\x1b (app.py:1)\n"
                           "   25.0%  100.0%  f (app.py:1)\n\n"
                           "100 samples in 1.0 s at 100 Hz (cpu mode).\n"
                           "Wrote flamegraph output to out.svg\n");
}

UNIT_TEST(test_summary_charges_a_worker_s_time_to_the_line_that_called)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    pv_stack_id caller = example_stack(&profile, "main:2 solve:3");
    pv_stack_id worker = pv_profile_add_stack(&profile, caller,
                                              pv_profile_add_marker(&profile, "[worker: libm.so]"));
    pv_stack_id spinning =
        pv_profile_add_stack(&profile, worker, pv_profile_add_marker(&profile, "[spinning]"));
    example_run(&profile, MAIN_THREAD, worker, 50);
    example_run(&profile, MAIN_THREAD, spinning, 30);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "main:4"), 20);
    PV_AUTO_FREE char *text = summarise(&profile);
    assert_contains(text, "lines:\n   80.0%  solve (app.py:3)\n"
                          "   20.0%  main (app.py:4)\n\n");
    assert_contains(text, "function\n   50.0%   80.0%  [worker: libm.so]\n");
}

UNIT_TEST(test_summary_states_a_missed_rate_and_each_loss)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "f:3"), 100);
    profile.run.rate = 1000;
    profile.run.losses[PV_LOSS_MISSED_TICK] = 900;
    profile.run.losses[PV_LOSS_UNREADABLE] = 1;
    PV_AUTO_FREE char *text = summarise(&profile);
    assert_contains(text, "at 100 Hz (cpu mode).\nThe rate of 1000 Hz could not be kept");
    assert_contains(text, "Lost: 900 ticks missed, 1 stack could not be read.\n");
}

UNIT_TEST(test_run_without_samples_suggests_wall_mode_unless_it_had_it)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    PV_AUTO_FREE char *cpu = summarise(&profile);
    profile.run.mode = PV_MODE_WALL;
    PV_AUTO_FREE char *wall = summarise(&profile);
    assert_contains(cpu, "--mode wall");
    assert_lacks(wall, "--mode wall");
}
