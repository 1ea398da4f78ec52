#include "base/alloc.h"
#include "cli/commands/target.h"
#include "cli/persona.h"

static char *default_output(const struct pv_settings *settings)
{
    const struct pv_record_options *options = &settings->record;
    PV_AUTO_FREE char *pid = pv_sprintf("%d", options->pid);
    return settings->persona->name_output(
        options->program ? pv_base_name(options->program[0]) : pid, options->format->extensions[0]);
}

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    struct pv_record_options *options = &settings->record;
    PV_TRY(pv_target_settle(settings, words));

    if (!options->format && options->output)
        options->format = pv_format_for_path(options->output);
    options->format = options->format ?: pv_format_named(options->output ? "flamegraph" : "html");
    if (options->labels && options->format->is_streamed)
        return pv_error_remedy(
            pv_error_new(PV_USAGE, "a recording keeps all samples as they are"),
            "give --label and --by-label to 'pitviper report' or 'convert' afterwards");
    options->sampler.sources = options->format->holds_sources && !settings->filter.drops_sources;
    PV_AUTO_FREE char *generated = options->output ? NULL : default_output(settings);
    options->output = options->output ?: generated;
    options->is_default_output = generated != NULL;
    return pv_record(options, status);
}

const struct pv_command pv_record_command = {
    .name = "record",
    .id = PV_FOR_RECORD,
    .summary = "Sample a program and write a profile",
    .usage = "  pitviper record [OPTIONS] --pid PID\n"
             "  pitviper record [OPTIONS] --container NAME\n"
             "  pitviper record [OPTIONS] -- PROGRAM [ARGUMENTS]\n",
    .examples = "  pitviper record -- python app.py\n"
                "  pitviper record -o profile.svg -p 1234 -d 30 --subprocesses\n"
                "  pitviper record -o waits.json -p 1234 --mode wall\n",
    .run = run,
};
