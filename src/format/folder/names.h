/* Reads the names that the agent gives an interval's files: profile_TIME.EXTENSION. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"

/* Those that tell more of an interval come first. */
enum pv_interval_format {
    PV_INTERVAL_RECORDING,
    PV_INTERVAL_PPROF,
    PV_INTERVAL_HTML,
    PV_INTERVAL_COL,
    PV_INTERVAL_RAW, /* neither it nor the next tells when it was, or which container ran */
    PV_INTERVAL_SVG,
};

struct pv_interval_name {
    int64_t time; /* seconds since the epoch: the interval's end, or later if that name was taken */
    enum pv_interval_format format;
};

/* `name` has no folder. It may have been gzipped, or have had its colons replaced by a copy to
 * another system. False for any other name. */
bool pv_interval_name_parse(const char *name, struct pv_interval_name *result);

/* Moves past a time in UTC as those names and gProfiler's headers spell it. It is between 1970 and
 * 2159, so that a run's length can be added to it in nanoseconds. */
bool pv_interval_take_time(struct pv_cursor *text, int64_t *seconds);
