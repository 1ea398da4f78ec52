/* Reads a frame's arguments and local variables, with the repr() of each value. */
#pragma once

#include "runtime/cpython/objects/heap.h"
#include "runtime/objects.h"

struct pv_locals_source {
    pv_address frame, code;
    uint32_t index; /* counted from the leaf */
    bool is_moving; /* the frame may be running, so only names are read */
    /* For a coroutine's frame, which may resume at any time: the reads that show it to be still
     * suspended. They are confirmed with each value. NULL for any other frame. */
    const struct pv_read_set *suspension;
};

struct pv_variable_place {
    uint64_t offset; /* in a frame */
    bool is_argument, is_in_cell;
};

/* False if the code has no variable of that name. */
bool pv_locals_find(struct pv_heap *heap, pv_address code, const char *name,
                    struct pv_variable_place *place);

/* Appends the variables of one frame. */
void pv_locals_read(struct pv_heap *heap, const struct pv_locals_source *source,
                    struct pv_runtime_locals *locals);
