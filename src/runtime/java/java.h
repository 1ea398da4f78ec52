/* Java, and whatever else runs on the HotSpot VM. */
#pragma once

#include "runtime/jit.h"

extern const struct pv_jit_language pv_java_language;
