/* A PyPy that pitviper did not start, of which only native frames can be seen. */
#pragma once

#include "runtime/jit.h"

extern const struct pv_jit_language pv_pypy_language;
