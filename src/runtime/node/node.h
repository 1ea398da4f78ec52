/* JavaScript, as Node.js runs it on V8. */
#pragma once

#include "runtime/jit.h"

extern const struct pv_runtime_kind pv_node_runtime;
