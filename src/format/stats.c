#include "format/stats.h"

#include "profile/analysis/split.h"
#include "profile/model/run.h"

void pv_stats_put_losses(struct pv_json_writer *json, const struct pv_run *run)
{
    pv_json_begin_object(json, "losses");
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        pv_json_put_uint(json, pv_loss_causes[loss].key, run->losses[loss]);
    pv_json_end_object(json);
}

void pv_stats_put_quota(struct pv_json_writer *json, const struct pv_quota_use *quota)
{
    if (!quota->throttled_periods)
        return;
    pv_json_begin_object(json, "quota");
    pv_json_put_uint(json, "millicpus", quota->millicpus);
    pv_json_put_uint(json, "periods", quota->periods);
    pv_json_put_uint(json, "throttled_periods", quota->throttled_periods);
    pv_json_end_object(json);
}

void pv_stats_put(struct pv_json_writer *json, const char *key, const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    pv_json_begin_object(json, key);
    pv_json_put_string(json, "engine", pv_profile_string(profile, run->engine));
    pv_json_put_string(json, "mode", pv_mode_names[run->mode]);
    pv_json_put_uint(json, "rate", run->rate);
    pv_json_put_real(json, "achieved_rate", pv_run_achieved_rate(run), 3);
    pv_json_put_real(json, "duration_seconds", pv_run_seconds(run), 6);
    pv_json_put_uint(json, "ticks", run->ticks);
    pv_json_put_uint(json, "samples", run->samples);
    struct pv_split split = pv_split_of(profile, NULL);
    pv_json_begin_object(json, "categories");
    for (int category = 0; category < PV_CATEGORY_COUNT; category++)
        pv_json_put_uint(json, pv_split_keys[category], split.counts[category]);
    pv_json_end_object(json);
    pv_json_put_uint(json, "rough_categories", split.rough);
    pv_stats_put_quota(json, &run->quota);
    pv_stats_put_losses(json, run);
    pv_json_end_object(json);
}

void pv_stats_write(FILE *out, const struct pv_profile *profile)
{
    PV_AUTO(pv_json_writer) json = {.out = out, .wrap_depth = 2, .is_pretty = true};
    pv_stats_put(&json, NULL, profile);
}
