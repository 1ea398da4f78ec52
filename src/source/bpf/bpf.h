/* The eBPF engine: reads stacks in a timer interrupt, so they are exact and nothing is stopped.
 *
 * Each error from its start has a remedy, and the two fit on one line. */
#pragma once

#include "source/engine.h"

extern const struct pv_engine_kind pv_bpf_engine;
