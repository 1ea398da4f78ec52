/* CPython 2.7 and 3.6 to 3.15, behind the interface of runtime/runtime.h. */
#pragma once

#include "runtime/runtime.h"

extern const struct pv_runtime_kind pv_cpython_runtime;
