/* Reads the clock by which the scheduler notes when a thread last ran. Each CPU has its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Gives a descriptor to close, which serves the calling thread; or -1. */
int pv_task_clock_open(void);

/* What the clock of the caller's CPU showed at `time`, a moment ago on the monotonic clock. */
bool pv_task_clock_at(int clock, int64_t time, uint64_t *reading);
