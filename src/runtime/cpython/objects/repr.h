/* Formats an object of a built-in type as repr() would, and any other as <TYPE at ADDRESS>. No code
 * runs in the target. */
#pragma once

#include "runtime/cpython/objects/heap.h"

#define PV_REPR_DEPTH_LIMIT 16

/* The state for formatting one value. The caller sets the first three members, and zeroes the
 * rest. */
struct pv_repr {
    struct pv_heap *heap;
    struct pv_text *text;
    size_t end; /* once `text` is this long, the rest becomes `...` */

    bool is_mutable; /* some part of it is, so its reads have to be confirmed */
    size_t steps;
    size_t depth;
    pv_address open[PV_REPR_DEPTH_LIMIT]; /* the containers that are being written */
};

/* Appends to `text`. False if some part of the object is inconsistent, as when it is being
 * changed. */
bool pv_repr_add(struct pv_repr *repr, pv_address object);

/* A row of the tables of types. The two strings are for `add` to use. */
struct pv_repr_type {
    const char *name;
    bool (*add)(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type);
    const char *before, *after;
    bool is_mutable;
    unsigned only_in; /* a major version, or 0 */
    unsigned size;    /* of a C integer, in bytes */
};

/* The types that hold no other objects. It ends with a row of zeros. */
extern const struct pv_repr_type pv_repr_scalars[];

static inline size_t pv_repr_room(const struct pv_repr *repr)
{
    return repr->end - PV_MIN(repr->end, pv_text_length(repr->text));
}
