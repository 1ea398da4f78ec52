/* The source for --memory: reads each target's resident size at each tick. */
#pragma once

#include "source/source.h"

/* It has to come before the sources of samples. */
struct pv_source *pv_resident_source_new(const struct pv_source_options *options);
