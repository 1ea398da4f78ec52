/* What libc's thread descriptor, the block that a pthread_t points to, can tell from outside. */
#pragma once

#include "native/elf/image.h"
#include "target/memory/snapshot.h"

/* Where glibc says, for debuggers, that it keeps the live thread id; or 0. */
uint32_t pv_pthreads_published_tid_offset(const struct pv_images *images);

/* Where libcs that publish nothing are known to keep it. The list ends with 0. */
extern const uint32_t pv_pthreads_usual_tid_offsets[];

/* Whether one of the thread's first pthread keys holds `value`. Only glibc keeps them there. */
bool pv_pthreads_key_holds(struct pv_process *process, pv_address pthread, pv_address value);

/* Whether a word of the range holds `value`. Searches from `end` down, to the first hole. */
bool pv_pthreads_range_holds(struct pv_process *process, pv_address start, pv_address end,
                             pv_address value);

/* The condition or semaphore that a thread is waiting on, also after it was woken and before it has
 * run; or something else, or 0. Only glibc shows it. `tid_offset` tells the libcs apart. */
pv_address pv_pthreads_awaited(struct pv_snapshot *snapshot, uint32_t tid_offset,
                               pv_address pthread);

/* In musl, each thread that waits on a condition has a futex of its own, in a queue. Gives the head
 * of that, which the condition points to; or something else, or 0. */
pv_address pv_pthreads_queue_of(struct pv_process *process, uint32_t tid_offset, pv_address futex);
