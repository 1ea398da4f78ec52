/* Reads the arguments and local variables of frames. */
#pragma once

#include "runtime/cpython/heap.h"
#include "runtime/runtime.h"

/* Appends the variables of one frame, which is `index` frames from the leaf. Unless it `is_still`,
 * they get no values. */
void pv_locals_read(struct pv_heap *heap, pv_address frame, pv_address code, uint32_t index,
                    bool is_still, struct pv_runtime_locals *locals);
