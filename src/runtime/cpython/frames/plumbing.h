/* Tells the interpreter's machinery from the built-in functions that do a program's work. */
#pragma once

#include <stdbool.h>

/* `function` is the name of a C function of the interpreter. */
bool pv_python_is_plumbing(const char *function);
