/* A background thread that can be joined with a timeout.
 *
 * The timeout is on the monotonic clock. pthread_timedjoin_np() uses the wall clock, so setting
 * that would cut a wait short or stretch it. pthread_clockjoin_np() is unknown to musl and to
 * ThreadSanitizer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scope.h"

struct pv_timed_thread;

/* As pv_background_start(). NULL if it could not be started. */
PV_MUST_CHECK struct pv_timed_thread *pv_timed_thread_start(void *(*run)(void *context),
                                                            void *context);

/* If the thread has ended, or does within `timeout` nanoseconds, frees it and is true. */
PV_MUST_CHECK bool pv_timed_thread_join(struct pv_timed_thread *thread, int64_t timeout);

/* Leaves the thread to run on. It is freed when it ends. */
void pv_timed_thread_detach(struct pv_timed_thread *thread);
