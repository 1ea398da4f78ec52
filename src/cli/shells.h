/* Writes each shell's completions from the tables of commands and options. */
#pragma once

#include <stdio.h>

/* `program` is the name that they are for. */
void pv_shells_write_bash(FILE *out, const char *program);
void pv_shells_write_zsh(FILE *out, const char *program);
void pv_shells_write_fish(FILE *out, const char *program);
