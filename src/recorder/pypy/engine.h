/* The engine "vmprof", for a PyPy that runs the bootstrap, and for its forks. Any other process,
 * and any of these that calls exec, is left to the engine that it wraps. */
#pragma once

#include "sampler/sampler.h"

/* Wraps the sampler's engine, which must not be self-timed. The sampler's root is the PyPy, which
 * waits at the bootstrap's gate; `output` is the bootstrap's. */
PV_MUST_CHECK struct pv_error *pv_pypy_engine_install(struct pv_sampler *sampler, int output);
