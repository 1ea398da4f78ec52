/* A PyPy that pitviper did not start, of which only native frames can be seen. */
#pragma once

#include "runtime/jit.h"

extern const struct pv_runtime_kind pv_pypy_runtime;
