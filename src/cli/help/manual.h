/* Writes the manual page, in roff, from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/persona.h"

void pv_manual_write(FILE *out, const struct pv_persona *persona);
