/* The remote engine: reads the target's memory at each tick. It needs only ptrace access. */
#pragma once

#include "source/engine.h"

extern const struct pv_engine_kind pv_remote_engine;
