/* Clocks. All times and durations are nanoseconds in an int64_t. */
#pragma once

#include <stdint.h>
#include <time.h>

#define PV_MICROSECOND INT64_C(1000)
#define PV_MILLISECOND INT64_C(1000000)
#define PV_SECOND INT64_C(1000000000)

static inline int64_t pv_clock_read(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * PV_SECOND + now.tv_nsec;
}

/* The monotonic clock, which all deadlines and sample times use. */
static inline int64_t pv_clock_now(void)
{
    return pv_clock_read(CLOCK_MONOTONIC);
}

/* The calling thread's CPU time. It goes on if the thread moves to a new task (watched/watchdog.h).
 */
int64_t pv_clock_thread(void);

/* The time of day, in seconds. time() reads a coarse clock, which may be in the second before. */
static inline time_t pv_clock_today(void)
{
    return pv_clock_read(CLOCK_REALTIME) / PV_SECOND;
}

/* Converts to a timespec. A negative duration becomes zero. */
static inline struct timespec pv_clock_span(int64_t span)
{
    if (span < 0)
        span = 0;
    return (struct timespec){.tv_sec = span / PV_SECOND, .tv_nsec = span % PV_SECOND};
}
