/* Shows where a process spends its time while it is sampled: on the whole screen, or as a block of
 * plain text at each refresh if standard output is no terminal. */
#pragma once

#include "recorder/record.h"

struct pv_top_options {
    int64_t delay; /* nanoseconds between refreshes; 0 for the default */
    bool by_line, by_hot_line;
};

/* Of `sampling`, the members about output are not read. `*status` is as for pv_record(). */
PV_MUST_CHECK struct pv_error *pv_top(const struct pv_record_options *sampling,
                                      const struct pv_top_options *options, int *status);
