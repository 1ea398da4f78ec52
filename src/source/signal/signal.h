/* The source for a runtime that reports its own stacks when it is sent a signal, as a PyPy that
 * pitviper has launched does. See runtime/self_sampler.h.
 *
 * It takes the launched process and its forks. Any other process, and any of these that calls exec,
 * is left to the source that comes after it. */
#pragma once

#include "runtime/self_sampler.h"
#include "source/source.h"

/* `command` is what the user asked to run. Both it and `launch` must outlive the source. */
struct pv_source *pv_signal_source_new(const struct pv_source_options *options,
                                       struct pv_runtime_launch *launch, const char *command);
