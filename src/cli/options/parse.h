/* Reads a command's arguments by the table of options. */
#pragma once

#include "cli/commands/commands.h"

/* Takes the options out of `words`. They end at `--` or, unless the command takes files, at the
 * first word that is not one. A long option must be spelled in full, so that a new one never
 * changes what a script means. */
PV_MUST_CHECK struct pv_error *pv_parse_options(char **words, const struct pv_command *command,
                                                struct pv_settings *settings);
