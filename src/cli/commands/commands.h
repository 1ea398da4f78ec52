/* The table of subcommands (record, report, ...). Each is a file of this folder that checks its
 * operands and calls the layer that does the work. */
#pragma once

#include "cli/options/options.h"

struct pv_command {
    const char *name;
    enum pv_command_set id;
    const char *summary;
    const char *usage, *examples; /* lines that each end with a newline */
    bool takes_files;             /* which options may follow */
    /* `words` are those that are no options. A `*status` other than 0 overrides the usual one. */
    struct pv_error *(*run)(struct pv_settings *settings, char **words, int *status);
};

extern const struct pv_command pv_agent_command;
extern const struct pv_command pv_record_command;
extern const struct pv_command pv_dump_command;
extern const struct pv_command pv_doctor_command;
extern const struct pv_command pv_convert_command;
extern const struct pv_command pv_top_command;
extern const struct pv_command pv_diff_command;
extern const struct pv_command pv_report_command;
extern const struct pv_command pv_completions_command;
extern const struct pv_command pv_heap_command;

/* Then NULL. */
extern const struct pv_command *const pv_commands[];

/* Among the persona's, by its name or the start of it. */
PV_MUST_CHECK struct pv_error *pv_command_find(const struct pv_persona *persona, const char *word,
                                               const struct pv_command **found);

/* Loops with `option` pointing to each one that the command's --help shows. */
#define PV_EACH_SHOWN_OPTION(option, command)                                                      \
    for (const struct pv_option *option = NULL;                                                    \
         (option = pv_options_after(option, (command)->id));)                                      \
        if (option->help)
