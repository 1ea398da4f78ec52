#include "cli/commands/commands.h"
#include "cli/commands/target.h"

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    PV_TRY(pv_target_settle(settings, words));
    return pv_top(&settings->record, &settings->top, status);
}

const struct pv_command pv_top_command = {
    .name = "top",
    .id = PV_FOR_TOP,
    .summary = "Show where a program spends its time, live",
    .usage = "  pitviper top [OPTIONS] --pid PID\n"
             "  pitviper top [OPTIONS] --container NAME\n"
             "  pitviper top [OPTIONS] -- PROGRAM [ARGUMENTS]\n",
    .examples = "  pitviper top -p 1234\n"
                "  pitviper top --mode wall --threads -- python app.py\n"
                "  pitviper top -p 1234 -d 60 --delay 10 > top.log\n",
    .run = run,
};
