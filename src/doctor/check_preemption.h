/* Tries to keep a running child still, as the remote engine does. */
#pragma once

#include "doctor/dummy.h"

/* Counts how many of `tries` took the child's CPU on time. Fails if no CPU can be taken. */
PV_MUST_CHECK struct pv_error *pv_check_preemption(const struct pv_dummy *dummy, unsigned tries,
                                                   unsigned *on_time);
