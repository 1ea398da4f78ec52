/* Java, and whatever else runs on the HotSpot VM. */
#pragma once

#include "runtime/jit.h"

extern const struct pv_runtime_kind pv_java_runtime;
