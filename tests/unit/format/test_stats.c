#include "format/stats.h"
#include "profile/example.h"
#include "unit.h"

static void write_stats(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    (void)view;
    pv_stats_write(out, profile);
}

UNIT_TEST(test_stats_hold_the_counters_and_every_cause_of_loss)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, 0, 50);
    profile.run.duration = PV_SECOND;
    profile.run.losses[PV_LOSS_MISSED_TICK] = 50;
    json_auto_t *stats = example_json(write_stats, &profile, (struct pv_view){0});

    const json_t *losses = json_object_get(stats, "losses");
    ck_assert_uint_eq(json_object_size(losses), PV_LOSS_COUNT);
    assert_json(json_object_get(losses, "missed_ticks"), "50");
    json_object_del(stats, "losses");
    assert_json(stats, "{'engine':'remote','mode':'cpu','rate':100,'achieved_rate':50.0,"
                       "'duration_seconds':1.0,'ticks':50,'samples':50,"
                       "'categories':{'unknown':50,'python':0,'native':0,'kernel':0,'gil_wait':0,"
                       "'locks':0,'io':0,'sleep':0,'cpu_wait':0,'java':0,'javascript':0,'ruby':0},"
                       "'rough_categories':0}");
}

UNIT_TEST(test_run_of_no_length_has_a_finite_rate)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    profile.run.ticks = 1;
    json_auto_t *stats = example_json(write_stats, &profile, (struct pv_view){0});
    assert_json(json_object_get(stats, "achieved_rate"), "100.0");
}
