/* Gets native frames for threads whose registers cannot be had, by scanning their stacks.
 *
 * A tick first copies all the stacks that it may need, so that they are of one moment. The threads
 * run on meanwhile. native/unwind/stack_scan.h says what the frames are good for. */
#pragma once

#include "native/unwind/stack_scan.h"
#include "source/target.h"

struct pv_scanner_copy;

/* All zeros is ready for use. */
struct pv_scanner {
    PV_ARRAY(struct pv_scanner_copy) copies;
    PV_ARRAY(uint8_t) bytes, second_copy;
    struct pv_stack_scan scan;
};

/* The thread must be tracked. Past some megabytes in all, no more is copied until the next clear.
 */
void pv_scanner_copy(struct pv_scanner *scanner, struct pv_target *target,
                     const struct pv_thread *thread);

/* The frames in the thread's copy, which last until the next call. NULL if there is no copy or it
 * was too short. The next one will then be longer, unless `stack_range.has_failed` is set. */
const struct pv_unwound *pv_scanner_scan(struct pv_scanner *scanner, struct pv_target *target,
                                         const struct pv_thread *thread);

/* Drops the copies. */
void pv_scanner_clear(struct pv_scanner *scanner);

void pv_scanner_release(struct pv_scanner *scanner);
