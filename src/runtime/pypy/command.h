/* Tells whether a command would start PyPy 3, and makes room in it for the bootstrap. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

/* All zeros is empty. */
struct pv_pypy_command {
    PV_ARRAY(char *) words; /* owned; with any #! line spelled out, and NULL at the end */
    size_t program;         /* the first word after PyPy's own options */
    char kind;              /* of program: 'c', 'm', '-' for standard input, or 's' for a script */
};

/* The file decides, not its name. It is found as exec would, through #! lines and `env`. False
 * for any other program, and for a PyPy that would only prompt or complain. */
bool pv_pypy_command_parse(struct pv_pypy_command *command, char *const *arguments);

/* Puts "-c CODE" before the program, whose words become its arguments. */
void pv_pypy_command_insert_code(struct pv_pypy_command *command, const char *code);

void pv_pypy_command_release(struct pv_pypy_command *command);
