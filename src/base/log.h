/* Messages for the user on standard error, with control characters escaped. Nothing is logged per
 * sample: routine failures are counted instead (base/loss.h). */
#pragma once

#include <stdbool.h>

#include "base/error.h"

void pv_log_set_verbose(bool verbose);

/* Buffers messages while something else draws on the terminal, and writes them when the hold ends.
 * The buffer has no lock, so only the main thread may log meanwhile. */
void pv_log_hold(bool is_held);

/* "pitviper: TEXT". */
PV_PRINTF(1, 2) void pv_log_note(const char *format, ...);

/* The same, but only with --verbose. */
PV_PRINTF(1, 2) void pv_log_detail(const char *format, ...);

/* "Error: MESSAGE", and the remedy on a line of its own. */
void pv_log_error(const struct pv_error *error);
