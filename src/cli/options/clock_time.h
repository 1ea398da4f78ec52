/* The operands of --since and --until: an age, a time of day, or a date and time. Times are seconds
 * since the epoch. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum pv_clock_time_kind {
    PV_CLOCK_TIME_NONE,
    PV_CLOCK_TIME_AGE,      /* `seconds` before now */
    PV_CLOCK_TIME_OF_DAY,   /* `seconds` after the midnight of some day */
    PV_CLOCK_TIME_DAYS_AGO, /* the same, `day` days before today */
    PV_CLOCK_TIME_DATED,    /* the same, `day` days after 1970-01-01 */
};

/* All zeros is none. */
struct pv_clock_time {
    enum pv_clock_time_kind kind;
    int64_t day, seconds;
    bool has_zone; /* or else it is local */
    int64_t zone;  /* seconds east of UTC */
};

PV_MUST_CHECK struct pv_error *pv_clock_time_parse(const char *text, struct pv_clock_time *time);

/* A time of day comes every day, and any local time may come twice when clocks go back. These give
 * the last that is not after `limit`, and the first that is after it. With a date there may be
 * none, and they then give the nearest. A time that clocks skip is the moment at which they do. */
int64_t pv_clock_time_last(const struct pv_clock_time *time, int64_t now, int64_t limit);
int64_t pv_clock_time_next(const struct pv_clock_time *time, int64_t now, int64_t limit);
