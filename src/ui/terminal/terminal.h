/* Whether a stream is a terminal, and that terminal's width and support for colour. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Whether it is a terminal that takes escape sequences, which TERM=dumb does not. */
bool pv_terminal_has_escapes(FILE *stream);

/* The same, unless NO_COLOR is set and not empty. */
bool pv_terminal_has_colour(FILE *stream);

/* False also for a terminal that is not the one controlling this process. */
bool pv_terminal_is_foreground(FILE *stream);

/* 80 if unknown. */
unsigned pv_terminal_columns(FILE *stream);
