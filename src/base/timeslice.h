/* Asks the scheduler to run a thread as soon as it wakes. */
#pragma once

#include <stdint.h>

/* From Linux 6.12, a thread that wakes preempts one with a longer slice. The shortest is 100 µs.
 * It is for the calling thread, and does nothing where the kernel or a seccomp filter refuses. */
void pv_timeslice_request(int64_t length);
