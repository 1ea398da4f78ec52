/* Writes each shell's completions from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/persona.h"

void pv_shells_write_bash(FILE *out, const struct pv_persona *persona);
void pv_shells_write_zsh(FILE *out, const struct pv_persona *persona);
void pv_shells_write_fish(FILE *out, const struct pv_persona *persona);
