#include "cli/help.h"

#include "base/alloc.h"

enum {
    OPTION_COLUMN = 20
};

void pv_help_overview(FILE *out, const struct pv_command *const *commands, size_t count)
{
    fputs("pitviper " PV_VERSION ", a sampling profiler for Python programs\n\n"
          "Usage:\n  pitviper COMMAND [OPTIONS]\n  pitviper --version\n\nCommands:\n",
          out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'pitviper COMMAND --help' lists a command's options.\n", out);
}

static void print_option(FILE *out, const struct pv_option *option)
{
    if (option->letter)
        fprintf(out, "  -%c, ", option->letter);
    else
        fputs("      ", out);
    PV_AUTO_FREE char *form = pv_sprintf("--%s %s", option->name, option->operand ?: "");
    fprintf(out, "%-*s %s\n", OPTION_COLUMN, form, option->help);
}

void pv_help_command(FILE *out, const struct pv_command *command)
{
    fprintf(out, "%s\n\nUsage:\n%s\nOptions:\n", command->summary, command->usage);
    struct pv_options_walk walk = {0};
    for (const struct pv_option *option; (option = pv_options_next(&walk, command->id));)
        if (option->help)
            print_option(out, option);
    fprintf(out, "\nExamples:\n%s", command->examples);
}
