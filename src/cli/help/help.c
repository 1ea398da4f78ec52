#include "cli/help/help.h"

enum {
    HELP_COLUMN = 28,
    WIDTH = 100,
};

void pv_help_overview(FILE *out, const struct pv_persona *persona)
{
    fprintf(out,
            "pitviper " PV_VERSION ", a sampling profiler for Python programs\n\n"
            "Usage:\n  %s COMMAND [OPTIONS]\n  %s --version\n\nCommands:\n",
            persona->name, persona->name);
    for (const struct pv_command *const *command = persona->commands; *command; command++)
        fprintf(out, "  %-12s %s\n", (*command)->name, (*command)->summary);
    fprintf(out, "\n'%s COMMAND --help' lists a command's options.\n", persona->name);
}

/* From `column` on, in lines that start at the column of help. */
static void print_wrapped(FILE *out, int column, const char *text)
{
    if (column >= HELP_COLUMN - 1) {
        fputc('\n', out);
        column = 0;
    }
    while (*text) {
        int length = (int)strlen(text);
        if (length > WIDTH - HELP_COLUMN)
            for (length = WIDTH - HELP_COLUMN; length > 1 && text[length] != ' ';)
                length--;
        fprintf(out, "%*s%.*s\n", HELP_COLUMN - column, "", length, text);
        text += length + (text[length] == ' ');
        column = 0;
    }
}

static void print_option(FILE *out, const struct pv_option *option)
{
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", option->name);
    if (option->operand)
        column += fprintf(out, " %s", option->operand);
    print_wrapped(out, column, option->help);
}

void pv_help_command(FILE *out, const struct pv_persona *persona, const struct pv_command *command)
{
    fprintf(out, "%s\n\nUsage:\n%s\nOptions:\n", command->summary, command->usage);
    PV_EACH_SHOWN_OPTION (option, command)
        print_option(out, option);
    if (persona->caveat)
        fprintf(out, "\n%s", persona->caveat);
    else
        fprintf(out, "\nExamples:\n%s", command->examples);
}
