/* Counts the threads of the whole machine that are running or waiting for a CPU. */
#pragma once

/* Gives a descriptor to close, or -1 if the count is not the kernel's own, as under LXCFS. */
int pv_load_open(void);

/* The caller is among them. 0 if it cannot be told. */
unsigned pv_load_runnable(int load);
