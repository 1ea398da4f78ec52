/* The options of all commands, in one table that drives parsing and --help. */
#pragma once

#include "recorder/record.h"

enum pv_command_set {
    PV_FOR_RECORD = 1 << 0,
    PV_FOR_DUMP = 1 << 1,
    PV_FOR_DOCTOR = 1 << 2,
};

/* What the command line asked for. */
struct pv_settings {
    struct pv_record_options record; /* `dump` uses its pid, sampler and view */
    const char *mode_name;           /* from --mode */
    bool gil, idle, function, nolineno;
    bool json, verbose, help;
};

struct pv_option {
    const char *name;
    char letter;         /* or 0 */
    unsigned commands;   /* enum pv_command_set */
    const char *operand; /* its name in --help; NULL for a flag */
    const char *help;    /* NULL hides it */
    size_t flag;         /* a flag's bool in struct pv_settings */
    /* An operand's parser. Its error says what was expected. */
    struct pv_error *(*parse)(struct pv_settings *settings, const char *value);
};

extern const struct pv_option pv_options[];
extern const size_t pv_option_count;

void pv_settings_init(struct pv_settings *settings);
