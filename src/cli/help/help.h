/* Generates --help, the man page and shell completions from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/persona.h"

void pv_help_overview(FILE *out, const struct pv_persona *persona);
void pv_help_command(FILE *out, const struct pv_persona *persona, const struct pv_command *command);

/* In roff. */
void pv_manual_write(FILE *out, const struct pv_persona *persona);

void pv_shells_write_bash(FILE *out, const struct pv_persona *persona);
void pv_shells_write_zsh(FILE *out, const struct pv_persona *persona);
void pv_shells_write_fish(FILE *out, const struct pv_persona *persona);
