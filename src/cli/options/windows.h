/* Works out the windows of time that --since and --until give. Each is a span of seconds since the
 * epoch, in which INT64_MIN and INT64_MAX leave an end open. */
#pragma once

#include "cli/options/clock_time.h"
#include "profile/transform/filter.h"

/* In the order of the command line. All zeros is none. */
struct pv_window_ends {
    struct pv_window_end {
        bool is_until;
        struct pv_clock_time time;
    } items[4];
    size_t count;
};

PV_MUST_CHECK struct pv_error *pv_window_ends_add(struct pv_window_ends *ends, bool is_until,
                                                  const char *text);

/* A time of day is its last before `now`, but in --until its first after a --since. */
PV_MUST_CHECK struct pv_error *pv_windows_one(const struct pv_window_ends *ends, int64_t now,
                                              struct pv_span *window);

/* For two inputs: one window serves both, and an option that is repeated starts a second. */
PV_MUST_CHECK struct pv_error *pv_windows_each(const struct pv_window_ends *ends, int64_t now,
                                               struct pv_span windows[2]);

/* Two of one folder, the earlier first. A --since after an --until starts the second too, and an
 * open end between them is closed by the other. A lone window gets one of its length before it. */
PV_MUST_CHECK struct pv_error *pv_windows_pair(const struct pv_window_ends *ends, int64_t now,
                                               struct pv_span windows[2]);
