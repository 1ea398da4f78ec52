/* How much more memory pitviper can take before the kernel kills a process for want of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* The cgroups that limit pitviper's memory. All zeros is none. */
struct pv_free_memory {
    PV_ARRAY(struct pv_memory_cgroup) cgroups;
};

void pv_free_memory_open(struct pv_free_memory *memory);

/* The least that any of them, or the host, has left now, in bytes. Cached files count as free. */
uint64_t pv_free_memory_read(const struct pv_free_memory *memory);

void pv_free_memory_release(struct pv_free_memory *memory);
