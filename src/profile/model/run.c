#include "profile/model/run.h"

#include <inttypes.h>

#include "base/clock.h"

/* A busy machine costs a few ticks in a hundred, and a run's ends can cost one each. */
static const double TOLERATED_SHARE = 0.05;
static const double TOLERATED_TICKS = 2;

double pv_run_seconds(const struct pv_run *run)
{
    return (double)run->duration / PV_SECOND;
}

double pv_run_achieved_rate(const struct pv_run *run)
{
    if (run->ticks == 0)
        return 0;
    /* The first tick is at time 0, so a short run would seem faster than it was. */
    if ((double)run->ticks >= pv_run_seconds(run) * run->rate)
        return run->rate;
    return (double)run->ticks / pv_run_seconds(run);
}

bool pv_run_kept_rate(const struct pv_run *run)
{
    /* Other tools' files have samples, but do not count ticks. */
    if (run->samples && !run->ticks)
        return true;
    double planned = pv_run_seconds(run) * run->rate;
    return planned - (double)run->ticks <= PV_MAX(TOLERATED_TICKS, planned * TOLERATED_SHARE);
}

double pv_run_effective_rate(const struct pv_run *run)
{
    return run->ticks && !pv_run_kept_rate(run) ? pv_run_achieved_rate(run) : run->rate;
}

void pv_run_describe(const struct pv_run *run, const char *separator, struct pv_text *text)
{
    if (run->is_uncounted)
        pv_text_add(text, "an unknown number of samples");
    else
        pv_text_printf(text, "%" PRIu64 " sample%s", run->samples, run->samples == 1 ? "" : "s");
    if (run->duration)
        pv_text_printf(text, " in %.1f s", pv_run_seconds(run));
    if (run->mode != PV_MODE_UNKNOWN)
        pv_text_printf(text, "%s%s mode", separator, pv_mode_names[run->mode]);
    if (!pv_run_kept_rate(run))
        pv_text_printf(text, "%s%.0f of %" PRIu32 " Hz", separator, pv_run_achieved_rate(run),
                       run->rate);
    else if (run->rate)
        pv_text_printf(text, "%s%" PRIu32 " Hz", separator, run->rate);
}

void pv_run_describe_losses(const struct pv_run *run, struct pv_text *text)
{
    const char *separator = "";
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++) {
        if (run->losses[loss] == 0)
            continue;
        pv_text_printf(text, "%s%" PRIu64 " ", separator, run->losses[loss]);
        pv_loss_explain(loss, run->losses[loss], text);
        separator = ", ";
    }
}

struct pv_run pv_run_since(const struct pv_run *run, const struct pv_run *earlier)
{
    struct pv_run part = *run;
    part.started += earlier->duration;
    part.duration -= earlier->duration;
    part.ticks -= earlier->ticks;
    part.samples -= earlier->samples;
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        part.losses[loss] -= earlier->losses[loss];
    return part;
}
