/* Prints --help from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/persona.h"

void pv_help_overview(FILE *out, const struct pv_persona *persona);
void pv_help_command(FILE *out, const struct pv_persona *persona, const struct pv_command *command);
