/* The commands. */
#pragma once

#include "cli/options.h"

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
