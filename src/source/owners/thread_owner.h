/* Finds the thread that has a thing in memory: a lock of a runtime, a GIL, or a mutex. */
#pragma once

#include "source/owners/pass.h"

/* For a wait that has a `key`. */
struct pv_wait_owner pv_thread_owner_find(struct pv_pass *pass, const struct pv_waiter *waiter);
