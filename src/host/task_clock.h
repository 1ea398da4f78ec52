/* Reads the scheduler's per-CPU task clock (rq->clock_task), on which `se.exec_start` in
 * /proc/TID/sched says when a thread last ran. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns a descriptor, for the calling thread only, which the caller closes; or -1. */
int pv_task_clock_open(void);

/* Converts `time`, a recent time on the monotonic clock, to the task clock of the caller's CPU.
 * False if that cannot be read. */
bool pv_task_clock_at(int clock, int64_t time, uint64_t *reading);
