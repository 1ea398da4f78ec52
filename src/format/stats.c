#include "format/stats.h"

#include <inttypes.h>

#include "format/io/escaped.h"
#include "profile/analysis/split.h"
#include "profile/model/run.h"

static void write_split(FILE *out, const struct pv_profile *profile)
{
    struct pv_split split = pv_split_of(profile);
    fputs(",\n  \"categories\": {", out);
    for (int category = 0; category < PV_CATEGORY_COUNT; category++)
        fprintf(out, "%s\n    \"%s\": %" PRIu64, category ? "," : "", pv_split_keys[category],
                split.counts[category]);
    fprintf(out, "\n  },\n  \"rough_categories\": %" PRIu64, split.rough);
}

void pv_stats_write(FILE *out, const struct pv_profile *profile)
{
    const struct pv_run *run = &profile->run;
    pv_put_json(out, "{\n  \"engine\": ", pv_profile_string(profile, run->engine));
    pv_put_json(out, ",\n  \"mode\": ", pv_mode_names[run->mode]);
    fprintf(out, ",\n  \"rate\": %" PRIu32, run->rate);
    fprintf(out, ",\n  \"achieved_rate\": %.3f", pv_run_achieved_rate(run));
    fprintf(out, ",\n  \"duration_seconds\": %.6f", pv_run_seconds(run));
    fprintf(out, ",\n  \"ticks\": %" PRIu64, run->ticks);
    fprintf(out, ",\n  \"samples\": %" PRIu64, run->samples);
    write_split(out, profile);
    fputs(",\n  \"losses\": {", out);
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        fprintf(out, "%s\n    \"%s\": %" PRIu64, loss ? "," : "", pv_loss_causes[loss].key,
                run->losses[loss]);
    fputs("\n  }\n}\n", out);
}
