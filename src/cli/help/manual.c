#include "cli/help/help.h"

#include "cli/commands/commands.h"

static void put_text(FILE *out, const char *text)
{
    static const char *const escapes[128] = {['-'] = "\\-", ['\\'] = "\\e", ['\''] = "\\(aq"};
    fputs("\\&", out);
    for (; *text; text++) {
        const char *escape = escapes[*text & 127];
        if (escape)
            fputs(escape, out);
        else
            fputc(*text, out);
    }
}

static void put_lines(FILE *out, const char *lines)
{
    fputs(".PP\n.nf\n", out);
    put_text(out, lines);
    fputs(".fi\n", out);
}

static void put_option(FILE *out, const struct pv_option *option)
{
    fputs(".TP\n\\fB", out);
    if (option->letter)
        fprintf(out, "\\-%c\\fR, \\fB", option->letter);
    fputs("\\-\\-", out);
    put_text(out, option->name);
    fprintf(out, "\\fR \\fI%s\\fR\n", option->operand ?: "");
    put_text(out, option->help);
    fputs("\n", out);
}

void pv_manual_write(FILE *out, const struct pv_persona *persona)
{
    const char *program = persona->name;
    fprintf(out,
            ".TH PITVIPER 1 \"\" \"pitviper " PV_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
            ".SH NAME\n%s \\- a sampling profiler for Python programs\n"
            ".SH SYNOPSIS\n.B %s\n.I COMMAND\n.RI [ OPTIONS ]\n"
            ".SH DESCRIPTION\nLooks at a running process from outside, and tells where its time "
            "goes: Python, C and kernel frames in one stack, for every thread.\n"
            "A prefix names a command; an option is spelled in full.\n.SH COMMANDS\n",
            program, program);
    for (const struct pv_command *const *command = persona->commands; *command; command++) {
        fprintf(out, ".SS %s\n", (*command)->name);
        put_text(out, (*command)->summary);
        fputs(".\n", out);
        put_lines(out, (*command)->usage);
        PV_EACH_SHOWN_OPTION (option, *command)
            put_option(out, option);
        fputs(".PP\nExamples:\n", out);
        put_lines(out, (*command)->examples);
    }
    fputs(".SH EXIT STATUS\n0 on success, 1 after an error, 2 after a usage error, and 3 if "
          "\\fBdiff\\fR finds a rise above its limit.\n"
          "A launched program's failure is passed on.\n",
          out);
}
