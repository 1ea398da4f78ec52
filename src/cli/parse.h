/* Reads a command's arguments by the table of options. */
#pragma once

#include "cli/options.h"

/* Options end at `--` or at the first word that is not one; `*rest` is the words from there on.
 * A long option must be spelled in full, so that a new one never changes what a script means. */
PV_MUST_CHECK struct pv_error *pv_parse_options(char **words, enum pv_command_set command,
                                                struct pv_settings *settings, char ***rest);
