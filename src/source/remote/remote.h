/* The remote source: at each tick, polls every thread of a target and reads its stack from outside.
 * It needs ptrace access and nothing more. reader.h chooses how each thread is read. */
#pragma once

#include "source/source.h"

/* With `options->kernel` it has kernel frames, and pv_timer_event_check_kernel() must have passed.
 * With PV_INTEREST_RUNNABLE it has no native frames. */
struct pv_source *pv_remote_source_new(const struct pv_source_options *options);

/* Its visit at a tick, for a target that has been prepared. */
void pv_remote_source_read(struct pv_source *source, struct pv_target *target, int64_t time);
