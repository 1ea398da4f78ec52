/* Starts helper threads, for work that must not delay sampling. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/scope.h"

/* Its timeout is on the real-time clock. Use base/timed_thread.h instead. */
#pragma GCC poison pthread_timedjoin_np

/* The thread has all signals blocked, and the caller joins or detaches it. False if it could not be
 * started. */
PV_MUST_CHECK bool pv_background_start(pthread_t *thread, void *(*run)(void *context),
                                       void *context);

/* Initialises a condition variable whose timed waits take a time from pv_clock_now(). */
void pv_background_init_condition(pthread_cond_t *condition);

/* Once a process has a second thread, each doubling of its table of descriptors takes the kernel
 * some 10 ms. This enlarges the table beforehand. */
void pv_background_reserve_descriptors(void);
