/* Reads from /proc/loadavg how many threads of the whole machine are runnable: on a CPU or waiting
 * for one. */
#pragma once

/* Returns the descriptor that the other calls take, which the caller closes. -1 if the file is not
 * the kernel's own, as under LXCFS. */
int pv_loadavg_open(void);

/* The count includes the calling thread. 0 if it cannot be read. */
unsigned pv_loadavg_runnable(int load);

/* Migrates the calling thread to another of its allowed CPUs, if the count suggests that one is
 * idle. The scheduler often wakes a thread that runs briefly on its last CPU, even when that is
 * busy and another is idle. */
void pv_loadavg_leave_cpu(int load);
