/* Writes the manual page, in roff, from the tables of commands and options. */
#pragma once

#include <stdio.h>

void pv_manual_write(FILE *out, const char *program);
