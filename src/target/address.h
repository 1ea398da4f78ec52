/* Types for addresses and thread ids that are valid only inside the target process. */
#pragma once

#include <stdint.h>
#include <unistd.h>

/* A virtual address in the target. It must never be dereferenced in pitviper. */
typedef uint64_t pv_address;

/* A thread's id as the target itself sees it, in its own PID namespace. */
typedef struct {
    int32_t value;
} pv_inner_tid;

/* The smallest page size. An aligned block of this size is either all mapped or all unmapped. */
#define PV_PAGE_SIZE UINT64_C(4096)

/* The real page size, in which the kernel reports counts: up to 64 KB on aarch64. */
static inline uint64_t pv_kernel_page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}
