#include "cli/help/help.h"

#include "cli/commands/commands.h"

enum shell {
    BASH,
    ZSH,
    FISH,
    SHELL_COUNT,
};

/* By the name of an operand. An empty action offers nothing. */
static const struct {
    const char *operand;
    const char *actions[SHELL_COUNT];
} operands[] = {
    {"FILE", {"-f", "_files", ""}},
    {"DIR", {"-d", "_files -/", "-a '(__fish_complete_directories)'"}},
    {"PID", {"-W \"$(cd /proc && echo [0-9]*)\"", "_pids", "-a '(__fish_complete_pids)'"}},
};

static void list_choices(const struct pv_option *option, struct pv_text *words)
{
    if (strcmp(option->name, "format") == 0)
        for (size_t i = 0; i < pv_format_count; i++)
            pv_text_printf(words, " %s", pv_formats[i].name);
    if (strcmp(option->name, "mode") == 0)
        for (size_t i = 0; i < PV_MODE_COUNT; i++)
            pv_text_printf(words, " %s", pv_mode_names[i]);
    if (strcmp(option->name, "engine") == 0)
        for (size_t i = 0; i < pv_engine_name_count; i++)
            pv_text_printf(words, " %s", pv_engine_names[i]);
}

static void put_action(FILE *out, const struct pv_option *option, enum shell shell)
{
    static const char *const around[SHELL_COUNT][2] = {{"-W '", "'"}, {"(", ")"}, {"-a '", "'"}};
    PV_AUTO(pv_text) words = {0};
    list_choices(option, &words);
    if (pv_text_length(&words))
        fprintf(out, "%s%s%s", around[shell][0], pv_text_string(&words) + 1, around[shell][1]);
    for (size_t i = 0; i < PV_COUNT(operands); i++)
        if (strncmp(option->operand, operands[i].operand, strlen(operands[i].operand)) == 0)
            fputs(operands[i].actions[shell], out);
}

/* Within single quotes. Each of `special` gets a backslash. */
static void put_quoted(FILE *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void put_bash_command(FILE *out, const struct pv_command *command)
{
    fprintf(out, "    %s)\n        case $3 in\n", command->name);
    PV_AUTO(pv_text) names = {0};
    PV_EACH_SHOWN_OPTION (option, command) {
        pv_text_printf(&names, " --%s", option->name);
        if (!option->operand)
            continue;
        fprintf(out, "        --%s", option->name);
        if (option->letter)
            fprintf(out, "|-%c", option->letter);
        fputs(") how=(", out);
        put_action(out, option, BASH);
        fputs(") ;;\n", out);
    }
    fprintf(out, "        *) [[ $2 == -* ]] && how=(-W '%s') || how=(-f) ;;\n        esac ;;\n",
            pv_text_string(&names));
}

void pv_shells_write_bash(FILE *out, const struct pv_persona *persona)
{
    const char *program = persona->name;
    fprintf(out, "_%s() {\n    local how=()\n    case ${COMP_WORDS[1]} in\n", program);
    for (const struct pv_command *const *command = persona->commands; *command; command++)
        put_bash_command(out, *command);
    fputs("    esac\n    ((COMP_CWORD == 1)) && how=(-W '", out);
    for (const struct pv_command *const *command = persona->commands; *command; command++)
        fprintf(out, "%s ", (*command)->name);
    fprintf(out,
            "--help --version')\n    mapfile -t COMPREPLY < <(compgen \"${how[@]}\" -- \"$2\")\n}\n"
            "complete -o filenames -F _%s %s\n",
            program, program);
}

static void put_zsh_option(FILE *out, const struct pv_option *option)
{
    if (option->letter)
        fprintf(out, "        '*'{-%c,--%s}'[", option->letter, option->name);
    else
        fprintf(out, "        '*--%s[", option->name);
    put_quoted(out, option->help, "[]:\\");
    fputs("]", out);
    if (option->operand) {
        fputs(":", out);
        put_quoted(out, option->operand, ":");
        fputs(":", out);
        put_action(out, option, ZSH);
    }
    fputs("' \\\n", out);
}

void pv_shells_write_zsh(FILE *out, const struct pv_persona *persona)
{
    const char *program = persona->name;
    fprintf(out, "#compdef %s\n\nif ((CURRENT == 2)); then\n    local verbs=(\n", program);
    for (const struct pv_command *const *command = persona->commands; *command; command++) {
        fprintf(out, "        '%s:", (*command)->name);
        put_quoted(out, (*command)->summary, "");
        fputs("'\n", out);
    }
    fputs("    )\n    _describe command verbs\n    return\nfi\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    for (const struct pv_command *const *command = persona->commands; *command; command++) {
        fprintf(out, "%s)\n    _arguments -s -S \\\n", (*command)->name);
        PV_EACH_SHOWN_OPTION (option, *command)
            put_zsh_option(out, option);
        fputs("        '*:file:_files' ;;\n", out);
    }
    fputs("esac\n", out);
}

static void put_fish_description(FILE *out, const char *description)
{
    fputs(" -d '", out);
    put_quoted(out, description, "\\");
    fputs("'\n", out);
}

void pv_shells_write_fish(FILE *out, const struct pv_persona *persona)
{
    const char *program = persona->name;
    for (const struct pv_command *const *command = persona->commands; *command; command++) {
        fprintf(out, "complete -c %s -n __fish_use_subcommand -f -a %s", program, (*command)->name);
        put_fish_description(out, (*command)->summary);
        PV_EACH_SHOWN_OPTION (option, *command) {
            fprintf(out, "complete -c %s -n '__fish_seen_subcommand_from %s' -l %s", program,
                    (*command)->name, option->name);
            if (option->letter)
                fprintf(out, " -s %c", option->letter);
            if (option->operand) {
                fputs(strncmp(option->operand, "FILE", 4) == 0 ? " -r " : " -x ", out);
                put_action(out, option, FISH);
            }
            put_fish_description(out, option->help);
        }
    }
}
