/* Lines for the user on standard error. Their text is made safe for a terminal.
 * Nothing is logged per sample. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

void pv_log_set_verbose(bool verbose);

/* While something else draws on the terminal, lines wait. They are written when the hold ends. */
void pv_log_hold(bool is_held);

/* "pitviper: TEXT". */
PV_PRINTF(1, 2) void pv_log_note(const char *format, ...);

/* The same, but only with --verbose. */
PV_PRINTF(1, 2) void pv_log_detail(const char *format, ...);

/* "Error: MESSAGE", and the remedy on a line of its own. */
void pv_log_error(const struct pv_error *error);
