/* Values that mean something only inside the target. */
#pragma once

#include <stdint.h>

/* An address in the target. It is never a pointer here. */
typedef uint64_t pv_address;

/* A thread's id as the target itself sees it, in its own PID namespace. */
typedef struct {
    int32_t value;
} pv_inner_tid;

/* Pages are at least this large, so no range within one straddles a hole in memory. */
#define PV_PAGE_SIZE UINT64_C(4096)
