/* Counts the threads of the whole machine that are running or waiting for a CPU. */
#pragma once

/* Gives a descriptor to close, or -1 if the count is not the kernel's own, as under LXCFS. */
int pv_loadavg_open(void);

/* The caller is among them. 0 if it cannot be told. */
unsigned pv_loadavg_runnable(int load);

/* Moves the caller to another of the CPUs that it may use, if the machine has one idle. The kernel
 * often wakes a thread that runs briefly where it last ran, even so. */
void pv_loadavg_leave_cpu(int load);
