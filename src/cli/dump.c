#include "format/dump.h"

#include "cli/commands.h"
#include "format/output.h"
#include "recorder/moment.h"
#include "ui/terminal.h"

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    struct pv_record_options *options = &settings->record;
    *status = 0;
    if (*words)
        return pv_error_new(PV_USAGE, "unexpected argument '%s'; a process is given with --pid",
                            *words);
    if (!options->pid)
        return pv_error_new(PV_USAGE, "give the process with --pid PID");
    if (strcmp(options->sampler.engine, "bpf") == 0)
        return pv_error_new(PV_USAGE, "dump reads with the remote engine only");
    options->sampler.mode = PV_MODE_WALL;
    options->sampler.engine = "remote";
    options->sampler.resolver.notes_blocked_calls = true;
    options->view.processes = options->sampler.subprocesses;

    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    PV_TRY(pv_moment_take(options->pid, &options->sampler, &profile));
    if (settings->json)
        pv_dump_write_json(stdout, &profile, &options->view);
    else
        pv_dump_write_text(stdout, &profile, &options->view, pv_terminal_has_colour(stdout));
    return pv_output_flush_stdout();
}

const struct pv_command pv_dump_command = {
    .name = "dump",
    .id = PV_FOR_DUMP,
    .summary = "Print what each thread of a process is doing now",
    .usage = "  pitviper dump [OPTIONS] --pid PID\n",
    .examples = "  pitviper dump -p 1234\n"
                "  pitviper dump -p 1234 --subprocesses --json\n",
    .run = run,
};
