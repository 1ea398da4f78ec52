/* The registers of a thread that is in a ptrace stop. Each CPU has a file that implements this. */
#pragma once

#include <sys/types.h>

/* If the stop made a system call fail with EINTR, has the kernel run that call again instead,
 * unless a signal handler runs first. Its result register is all that pitviper ever writes. */
void pv_stopped_restart_call(pid_t tid);
