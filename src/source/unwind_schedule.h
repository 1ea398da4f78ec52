/* How often a thread's native stack is unwound when that serves only to charge workers to their
 * caller. The BPF program keeps to this too, so it needs no libc.
 *
 * Unwinding costs as much as several samples, and shows what seldom changes: which library a worker
 * belongs to, which libraries a call site in the Python code enters, and which lead to a wait. So
 * it is done for the first few samples of each, and then more and more rarely. */
#pragma once

#include <asm/unistd.h>
#include <linux/types.h>
#include <stdbool.h>

enum {
    PV_FIRST_UNWINDS = 4,
    PV_UNWIND_SPACING = 256,
    /* A thread that holds the GIL is mostly at some new site that calls nothing. So only one of
     * this many of its samples counts. */
    PV_ATTACHED_UNWIND_SPACING = 4,
    /* Threads that are read for one thread snapshot. With more, its workers are charged to nobody.
     */
    PV_PEER_READ_LIMIT = 8,
};

/* Stands for the native frames of a thread that sleeps in a system call, or is 0 if nothing does.
 * A futex belongs to one lock or condition, so two waits for it at one depth of one stack were
 * reached through the same libraries. `process` is any number that tells processes apart. */
static inline __u64 pv_wait_place(__u64 process, __s64 call, __u64 first_argument, __u64 pc,
                                  __u64 sp)
{
    if (call != __NR_futex || !sp)
        return 0;
    const __u64 words[] = {process, first_argument, pc, sp};
    __u64 place = 0;
    for (unsigned i = 0; i < sizeof(words) / sizeof(*words); i++) {
        place = (place ^ words[i]) * 0x9e3779b97f4a7c15;
        place ^= place >> 32;
    }
    return place | 1;
}

/* For the `count`th sample of a worker, at a site, or at the place of a wait. */
static inline bool pv_unwind_is_due(__u64 count)
{
    return count <= PV_FIRST_UNWINDS || (count & (count - 1)) == 0 ||
           count % PV_UNWIND_SPACING == 0;
}

/* A thread that has had no Python frames since `since` is left out of thread snapshots until the
 * time that this gives: as long again, as it may be a Python thread that is just starting. */
static inline __u64 pv_snapshot_skip_until(__u64 since, __u64 now)
{
    const __u64 longest = 1000 * 1000 * 1000;
    return now + (now - since < longest ? now - since : longest);
}
