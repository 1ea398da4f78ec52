/* The source for --tasks: reads each target's asyncio tasks and greenlets, while it runs on.
 *
 * Thousands take longer to read than a tick lasts, so a reading then stands for several ticks. */
#pragma once

#include "source/source.h"

/* It has to come after the sources of samples. `is_self_timed` is the main one's. */
struct pv_source *pv_task_source_new(const struct pv_source_options *options, bool is_self_timed);
