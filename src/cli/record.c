#include <time.h>

#include "base/alloc.h"
#include "cli/commands.h"
#include "cli/target.h"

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
    PV_TRY(pv_target_settle(settings, words));

    if (!options->format && options->output)
        options->format = pv_format_for_path(options->output);
    options->format = options->format ?: pv_format_named(options->output ? "flamegraph" : "html");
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
