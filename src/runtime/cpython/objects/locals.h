/* Reads the arguments and local variables of frames. */
#pragma once

#include "runtime/cpython/objects/heap.h"
#include "runtime/runtime.h"

struct pv_locals_source {
    pv_address frame, code;
    uint32_t index; /* counted from the leaf */
    bool is_moving; /* so its variables get no values */
    /* For a frame that may resume at any time, the reads that it has not; else NULL. */
    const struct pv_read_set *suspension;
};

/* Appends the variables of one frame. */
void pv_locals_read(struct pv_heap *heap, const struct pv_locals_source *source,
                    struct pv_runtime_locals *locals);
