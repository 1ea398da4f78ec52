/* Prints --help from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/commands.h"

void pv_help_overview(FILE *out);
void pv_help_command(FILE *out, const struct pv_command *command);
