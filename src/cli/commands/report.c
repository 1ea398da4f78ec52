#include "cli/commands/commands.h"
#include "cli/commands/inputs.h"
#include "format/io/output.h"

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    (void)status;
    if (!*words)
        return pv_error_new(PV_USAGE, "give the files, or the agent's folder, to report on");
    pv_settings_settle_view(settings);
    const struct pv_view *view = &settings->record.view;
    if ((view->threads || view->processes) && settings->report.kind != PV_REPORT_TREE)
        return pv_error_remedy(
            pv_error_new(PV_USAGE, "only --view tree can keep threads or processes apart"),
            "add --view tree, or choose some with --thread or --process");

    settings->filter.is_for_view = true;
    PV_AUTO(pv_profile) profile = {0};
    if (pv_report_shows_episodes(settings->report.kind))
        settings->filter.stall_threshold = settings->record.stall_threshold;
    pv_profile_init(&profile, view->threads || settings->filter.stall_threshold ? PV_DETAIL_THREADS
                                                                                : PV_DETAIL_STACKS);
    PV_TRY(pv_inputs_load(words, settings, NULL, &profile));
    pv_report_print(stdout, &profile, view, &settings->report);
    return pv_output_flush_stdout();
}

const struct pv_command pv_report_command = {
    .name = "report",
    .id = PV_FOR_REPORT,
    .summary = "Print a profile's functions, lines, waits, requests, slow calls or stalls",
    .usage = "  pitviper report [OPTIONS] FILE...\n"
             "  pitviper report [OPTIONS] DIR [--since TIME] [--until TIME]\n",
    .examples = "  pitviper report run.pitviper\n"
                "  pitviper report run.pitviper --view lines --focus parse\n"
                "  pitviper report /var/lib/pitviper --since 5m\n"
                "  pitviper report wall.pitviper --view waits\n"
                "  pitviper report wall.pitviper --view stalls --stall-threshold 50\n"
                "  pitviper report run.pitviper --value memory_growth\n"
                "  pitviper report cpu.pb.gz --view tree --limit all\n",
    .takes_files = true,
    .run = run,
};
