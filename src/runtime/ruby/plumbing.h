/* Tells the native functions by which CRuby runs a program from those that do the program's work.
 */
#pragma once

#include <stdbool.h>

bool pv_ruby_is_plumbing(const char *function);
