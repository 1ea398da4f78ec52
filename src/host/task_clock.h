/* Reads the scheduler's per-CPU task clock (rq->clock_task), on which `se.exec_start` in
 * /proc/TID/sched says when a thread last ran. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* For the thread that opened it only. */
struct pv_task_clock {
    int file;
    pid_t task; /* whose file that is: see base/watched/watched.h */
};

struct pv_task_clock pv_task_clock_open(void);
void pv_task_clock_release(struct pv_task_clock *clock);

/* Converts `time`, a recent time on the monotonic clock, to the task clock of the caller's CPU.
 * False if that cannot be read. */
bool pv_task_clock_at(struct pv_task_clock *clock, int64_t time, uint64_t *reading);
