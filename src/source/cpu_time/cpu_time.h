/* The source for the host's scope without eBPF. It finds out which threads use the CPUs, and makes
 * one sample for each period of their time.
 *
 * Plain perf events tell that, and give the stacks of native programs. Where they are refused, CPU
 * clocks tell it, and native programs have no stacks. Either way an interpreter's frames are read
 * from outside a moment later: see pending_weight.h. */
#pragma once

#include "source/source.h"

/* Says what it has to do without. */
struct pv_source *pv_cpu_time_source_new(const struct pv_source_options *options);
