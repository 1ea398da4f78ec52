/* Starts a thread for work that must not delay a tick. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/scope.h"

/* The thread takes no signals. False if it could not be started. */
PV_MUST_CHECK bool pv_background_start(pthread_t *thread, void *(*run)(void *context),
                                       void *context);
