#include <inttypes.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/inputs.h"
#include "format/stats.h"
#include "profile/model/run.h"
#include "profile/view/clock_words.h"
#include "recorder/launch/sudo_user.h"

struct conversion {
    const struct pv_record_options *options;
    struct pv_output *output, *stats;
    struct pv_profile profile;
};

static void conversion_release(struct conversion *conversion)
{
    pv_output_free_at(&conversion->output);
    pv_output_free_at(&conversion->stats);
    pv_profile_release(&conversion->profile);
}

static struct pv_error *settle_destination(struct pv_record_options *options)
{
    if (!options->output && !options->format)
        return pv_error_new(PV_USAGE, "give --output FILE, or --format FORMAT");
    options->output = options->output ?: "-";
    options->format = options->format ?: pv_format_for_path(options->output);
    if (!options->format)
        return pv_error_new(PV_USAGE, "'%s' has no known extension, so give --format FORMAT",
                            options->output);
    return NULL;
}

static struct pv_error *open_outputs(struct conversion *conversion)
{
    const struct pv_record_options *options = conversion->options;
    struct pv_owner owner;
    const struct pv_owner *sudo_user = pv_sudo_user_find(&owner) ? &owner : NULL;
    PV_TRY(pv_output_open(options->output, sudo_user, &conversion->output));
    return options->stats ? pv_output_open(options->stats, sudo_user, &conversion->stats) : NULL;
}

static void write_profile(FILE *out, const void *context)
{
    const struct conversion *conversion = context;
    conversion->options->format->write(out, &conversion->profile, &conversion->options->view);
}

static void write_stats(FILE *out, const void *profile)
{
    pv_stats_write(out, profile);
}

static void tell_result(const struct conversion *conversion)
{
    const struct pv_record_options *options = conversion->options;
    const struct pv_run *run = &conversion->profile.run;
    PV_AUTO(pv_text) losses = {0}, coverage = {0};
    if (conversion->profile.coverage.intervals.count) {
        pv_clock_words_coverage(&conversion->profile.coverage, &coverage);
        pv_log_note("%s", pv_text_string(&coverage));
    }
    pv_run_describe_losses(run, &losses);
    if (pv_text_length(&losses))
        pv_log_note("lost: %s", pv_text_string(&losses));
    if (options->format->implies_order && !pv_profile_is_timed(&conversion->profile))
        pv_log_note("the samples have no times, so their order in the output means nothing");
    else if (options->format->needs_durations &&
             conversion->profile.shown_value >= PV_FIRST_STORED_VALUE)
        pv_log_note(
            "stacks are as wide as their values, so their order in the output means nothing");
    if (strcmp(options->output, "-") == 0)
        return;
    if (run->is_uncounted)
        pv_log_note("wrote the profile as %s to %s", options->format->name, options->output);
    else
        pv_log_note("wrote %" PRIu64 " sample%s as %s to %s", run->samples,
                    run->samples == 1 ? "" : "s", options->format->name, options->output);
}

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    (void)status;
    struct pv_record_options *options = &settings->record;
    if (!*words)
        return pv_error_new(PV_USAGE, "give the files, or the agent's folder, to convert");
    PV_TRY(settle_destination(options));
    pv_settings_settle_view(settings);
    settings->filter.is_for_view = pv_format_is_view(options->format, &options->view);

    PV_AUTO(conversion) conversion = {.options = options};
    pv_profile_init(&conversion.profile, pv_format_detail(options->format, &options->view));
    if (conversion.profile.detail == PV_DETAIL_BINS)
        settings->filter.stall_threshold = options->stall_threshold;
    PV_TRY(open_outputs(&conversion));
    PV_TRY(pv_inputs_load(words, settings, NULL, &conversion.profile));
    options->view.threads |= conversion.profile.shows_threads;
    options->view.processes |= conversion.profile.shows_processes;
    if (conversion.stats)
        PV_TRY(pv_output_write(conversion.stats, write_stats, &conversion.profile));
    PV_AUTO_PTR(pv_error) error = pv_output_write(conversion.output, write_profile, &conversion);
    if (!error)
        tell_result(&conversion);
    /* A reader that has seen enough, as `head` has, is no failure. */
    return error && error->status == PV_GONE ? NULL : PV_TAKE(error);
}

const struct pv_command pv_convert_command = {
    .name = "convert",
    .id = PV_FOR_CONVERT,
    .summary = "Filter and merge profiles, and write them in any format",
    .usage = "  pitviper convert [OPTIONS] FILE...\n"
             "  pitviper convert [OPTIONS] DIR [--since TIME] [--until TIME]\n",
    .examples = "  pitviper convert run.pitviper -o profile.svg\n"
                "  pitviper convert run.pitviper --from 10 --to 20 --thread MainThread -f raw\n"
                "  pitviper convert monday.pitviper tuesday.pitviper -o both.pitviper\n"
                "  pitviper convert /var/lib/pitviper --since 14:00 --until 15:00 -o hour.html\n",
    .takes_files = true,
    .run = run,
};
