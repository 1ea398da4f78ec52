/* A child that only spins, on which reading and pausing can be tried. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* All zeros is none. */
struct pv_dummy {
    pid_t pid;
    int line; /* it ends when this is closed, so it never outlives pitviper */
};

/* Returns once the child is as open to tracing as a launched program is. */
PV_MUST_CHECK struct pv_error *pv_dummy_start(struct pv_dummy *dummy);

/* Ends and collects it. */
void pv_dummy_release(struct pv_dummy *dummy);
