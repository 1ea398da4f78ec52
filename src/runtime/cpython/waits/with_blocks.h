/* Finds the `with` blocks whose body a frame is in.
 *
 * A `with` keeps the __exit__ of its manager on the value stack. That is already there while
 * __enter__ waits, and stays in a dead slot afterwards, so the stack alone proves nothing. */
#pragma once

#include "runtime/cpython/waits/locks.h"

#define PV_WITH_LIMIT 64 /* the compiler allows fewer */

struct pv_with_block {
    uint64_t top;     /* the slot of its __exit__; from 3.14, of the manager above that */
    int32_t position; /* on the line of the `with` */
};

/* The innermost first. From 3.11 some are of other statements, and have no __exit__. */
struct pv_with_blocks {
    struct pv_with_block items[PV_WITH_LIMIT];
    size_t count;
};

/* Whether a frame at this position may be in any. This reads nothing. */
bool pv_with_blocks_may_enclose(const struct pv_outline *outline, const struct pv_heap *heap,
                                int32_t position);

/* Those that the frame was in at `then` and still is, at `now`. */
void pv_with_blocks_list(struct pv_locks *locks, const struct pv_outline *outline,
                         const struct pv_python_frame *frame, int32_t then, int32_t now,
                         struct pv_with_blocks *blocks);
