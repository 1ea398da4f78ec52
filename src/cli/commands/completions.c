#include "cli/commands/commands.h"
#include "cli/help/help.h"
#include "cli/options/operands.h"
#include "format/io/output.h"

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    static const char *const names[] = {"bash", "zsh", "fish", "man"};
    static void (*const writers[PV_COUNT(names)])(FILE *, const struct pv_persona *) = {
        pv_shells_write_bash, pv_shells_write_zsh, pv_shells_write_fish, pv_manual_write};
    *status = 0;
    size_t chosen;
    PV_TRY(pv_operand_choice(*words && !words[1] ? *words : "", names, PV_COUNT(names), &chosen));
    writers[chosen](stdout, settings->persona);
    return pv_output_flush_stdout();
}

const struct pv_command pv_completions_command = {
    .name = "completions",
    .id = PV_FOR_COMPLETIONS,
    .summary = "Print a shell's completions, or the manual page",
    .usage = "  pitviper completions bash|zsh|fish|man\n",
    .examples = "  source <(pitviper completions bash)\n"
                "  pitviper completions fish > ~/.config/fish/completions/pitviper.fish\n"
                "  pitviper completions man | man -l -\n",
    .takes_files = true,
    .run = run,
};
