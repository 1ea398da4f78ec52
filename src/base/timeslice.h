/* Shortens the calling thread's scheduler slice, so that it runs as soon as it wakes. */
#pragma once

#include <stdint.h>

/* From Linux 6.12, a thread that wakes preempts one with a longer slice. The shortest is 100 µs.
 * This does nothing on an older kernel, or where a seccomp filter refuses sched_setattr(). */
void pv_timeslice_request(int64_t length);

/* Repeats the thread's last request, after it has moved to a new task (base/watched/watchdog.h). */
void pv_timeslice_renew(void);
