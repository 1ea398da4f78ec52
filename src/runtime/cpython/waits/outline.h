/* The outline of a code object: where its `with` blocks are, on what it calls acquire() or
 * release(), and where it forks. It is read from the bytecode and the exception table, once for
 * each. */
#pragma once

#include "base/map.h"
#include "runtime/cpython/waits/roles.h"

/* From 3.11, an entry of the exception table. Before that, a `with` block. Offsets are in bytes. */
struct pv_handler {
    uint32_t start, end, target;
    uint32_t depth; /* of the value stack that it keeps; 0 before 3.11 */
    bool may_be_with;
};

enum pv_call_receiver {
    PV_RECEIVER_UNKNOWN,
    PV_RECEIVER_LOCAL,
    PV_RECEIVER_GLOBAL,
};

#define PV_RECEIVER_NAMES 4

/* Such as `self.state.lock.release`. */
struct pv_bare_call {
    bool is_release;
    enum pv_call_receiver receiver;
    uint32_t slot; /* of a local */
    /* Indexes of co_names: the global, if it is one, and then the attributes. */
    uint32_t names[PV_RECEIVER_NAMES], name_count;
};

/* For a fork that may be at any place of the code. */
#define PV_ANYWHERE (-1)

struct pv_outline {
    enum pv_role role;
    PV_ARRAY(struct pv_handler) handlers; /* in order of `start` */
    PV_ARRAY(struct pv_bare_call) calls;
    PV_ARRAY(int32_t) forks; /* their offsets */
};

/* All zeros is empty. */
struct pv_outlines {
    struct pv_map by_code;
    size_t size; /* in entries of all kinds */
};

void pv_outline_read(struct pv_outline *outline, struct pv_heap *heap, pv_address code);
void pv_outline_release(struct pv_outline *outline);

/* The same through a cache. `identity` is as a frame has it. The result lasts until the next call.
 */
const struct pv_outline *pv_outlines_get(struct pv_outlines *outlines, struct pv_heap *heap,
                                         pv_address code, uint64_t identity);
void pv_outlines_release(struct pv_outlines *outlines);
