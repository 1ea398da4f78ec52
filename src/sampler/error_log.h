/* Logs why processes cannot be read, but never so often that a host could fill its log with it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* All zeros is the start. */
struct pv_error_log {
    int64_t paid_until; /* each line is paid for with a time of silence */
    uint64_t withheld;  /* since the last line */
};

void pv_error_log_add(struct pv_error_log *errors, const struct pv_error *error);
