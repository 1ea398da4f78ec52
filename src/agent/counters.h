/* The agent's running totals, since it started. Any thread may read them. */
#pragma once

#include <stdint.h>

#include "base/loss.h"

struct pv_agent_counters {
    /* These include the interval that is under way. */
    _Atomic uint64_t samples;
    _Atomic uint64_t losses[PV_LOSS_COUNT];

    _Atomic uint64_t intervals;         /* that were completed */
    _Atomic uint64_t dropped_intervals; /* as the consumers had fallen too far behind */
    _Atomic uint64_t write_failures;    /* intervals that a consumer did not take whole */

    _Atomic uint64_t processes;   /* that are known now */
    _Atomic int64_t collected_at; /* when samples were last collected, on the monotonic clock */
};
