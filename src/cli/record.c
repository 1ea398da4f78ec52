#include <time.h>

#include "base/alloc.h"
#include "cli/commands.h"

static struct pv_error *settle_mode(struct pv_settings *settings)
{
    if (!settings->gil && !settings->idle)
        return NULL;
    /* Both together ask for the GIL's holder even while it sleeps, which is what that mode gives.
     */
    enum pv_mode mode = settings->gil ? PV_MODE_GIL : PV_MODE_WALL;
    if (settings->mode_name && settings->record.sampler.mode != mode)
        return pv_error_new(PV_USAGE, "--%s contradicts --mode %s", settings->gil ? "gil" : "idle",
                            settings->mode_name);
    settings->record.sampler.mode = mode;
    return NULL;
}

static char *default_output(const struct pv_record_options *options)
{
    char when[32];
    time_t now = time(NULL);
    struct tm local;
    strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    const char *extension = options->format->extensions[0];
    if (options->program)
        return pv_sprintf("%s-%s%s", pv_base_name(options->program[0]), when, extension);
    return pv_sprintf("%d-%s%s", options->pid, when, extension);
}

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    struct pv_record_options *options = &settings->record;
    options->program = *words ? words : NULL;
    if (options->pid && options->program)
        return pv_error_new(PV_USAGE, "give either --pid or a program to run, not both");
    if (!options->pid && !options->program)
        return pv_error_new(PV_USAGE, "give --pid PID, or a program to run after '--'");
    PV_TRY(settle_mode(settings));
    if (options->sampler.kernel && strcmp(options->sampler.engine, "remote") == 0)
        return pv_error_new(PV_USAGE, "--kernel contradicts --engine remote");
    if (settings->nolineno || settings->function)
        options->view.lines = settings->nolineno ? PV_LINES_NONE : PV_LINES_FUNCTION;
    options->view.processes = options->sampler.subprocesses;

    if (!options->format && options->output)
        options->format = pv_format_for_path(options->output);
    options->format = options->format ?: pv_format_named("flamegraph");
    PV_AUTO_FREE char *generated = options->output ? NULL : default_output(options);
    options->output = options->output ?: generated;
    return pv_record(options, status);
}

const struct pv_command pv_record_command = {
    .name = "record",
    .id = PV_FOR_RECORD,
    .summary = "Sample a program and write a profile",
    .usage = "  pitviper record [OPTIONS] --pid PID\n"
             "  pitviper record [OPTIONS] -- PROGRAM [ARGUMENTS]\n",
    .examples = "  pitviper record -o profile.svg -- python app.py\n"
                "  pitviper record -o profile.svg -p 1234 -d 30 --subprocesses\n"
                "  pitviper record -o waits.json -p 1234 --mode wall\n",
    .run = run,
};
