/* How a cgroup's CPU quota has limited a program, counted from the start of the run. */
#pragma once

#include <stdint.h>

/* All zeros is a program that was never throttled. */
struct pv_quota_use {
    uint64_t periods;           /* of the quota, in which the cgroup ran */
    uint64_t throttled_periods; /* those in which the quota ran out */
    uint64_t millicpus;         /* the quota */
};
