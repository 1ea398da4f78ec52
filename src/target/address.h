/* Values that mean something only inside the target. */
#pragma once

#include <stdint.h>
#include <unistd.h>

/* An address in the target. It is never a pointer here. */
typedef uint64_t pv_address;

/* A thread's id as the target itself sees it, in its own PID namespace. */
typedef struct {
    int32_t value;
} pv_inner_tid;

/* Pages are at least this large, so no range within one straddles a hole in memory. */
#define PV_PAGE_SIZE UINT64_C(4096)

/* The size that they have on this machine, in which the kernel counts: up to 64 KB on aarch64. */
static inline uint64_t pv_kernel_page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}
