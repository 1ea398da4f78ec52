/* Starts a thread for work that must not delay a tick. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/scope.h"

/* It waits on the wall clock: see base/timed_thread.h. */
#pragma GCC poison pthread_timedjoin_np

/* The thread takes no signals. False if it could not be started. */
PV_MUST_CHECK bool pv_background_start(pthread_t *thread, void *(*run)(void *context),
                                       void *context);

/* Initialises a condition variable whose timed waits take a time from pv_clock_now(). */
void pv_background_init_condition(pthread_cond_t *condition);
