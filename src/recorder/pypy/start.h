/* The steps by which a PyPy is launched so that it samples itself. For any other program each of
 * them does nothing. */
#pragma once

#include "recorder/record.h"
#include "runtime/pypy/bootstrap.h"
#include "sampler/signals.h"

/* All zeros can be released. */
struct pv_pypy_start {
    struct pv_pypy_command command;
    struct pv_pypy_bootstrap bootstrap;
};

/* Changes the program and the sampler's options to suit. Says which of those cannot apply. */
PV_MUST_CHECK struct pv_error *pv_pypy_start_prepare(struct pv_pypy_start *start,
                                                     char *const **program,
                                                     struct pv_sampler_options *options);

/* After the launch: waits until PyPy is ready. Fails with PV_GONE if it ends first. */
PV_MUST_CHECK struct pv_error *pv_pypy_start_await(struct pv_pypy_start *start,
                                                   struct pv_signals *signals);

/* Once the sampler is open and the run has its name: lets the program begin. */
PV_MUST_CHECK struct pv_error *pv_pypy_start_finish(struct pv_pypy_start *start,
                                                    struct pv_sampler *sampler);

void pv_pypy_start_release(struct pv_pypy_start *start);
