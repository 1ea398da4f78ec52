/* Tells which of CPython's C functions only run the interpreter, and are hidden by --native, from
 * the built-ins that do a program's work. */
#pragma once

#include <stdbool.h>

/* `function` is the name of a C function of the interpreter. */
bool pv_python_is_plumbing(const char *function);
