/* Reads objects in V8's heap. It moves while it is read, so any pointer may lead to anything.
 *
 * An object is named by its tagged pointer. A read that fails gives 0, which is no object. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"
#include "runtime/node/layout.h"

typedef uint64_t pv_node_value; /* a small integer (Smi), or a tagged pointer */

enum {
    PV_NODE_WORD = 8,
    PV_NODE_TAG = 1,
    PV_NODE_WEAK_BIT = 2,

    PV_NODE_MAP_TYPE = 12,
    PV_NODE_ARRAY_LENGTH = 8,
    PV_NODE_ARRAY_DATA = 16,
    PV_NODE_STRING_LENGTH = 12,
    PV_NODE_SCRIPT_SOURCE = 8,
    PV_NODE_SCRIPT_NAME = 16,
    PV_NODE_SCRIPT_LINE_OFFSET = 24,
    PV_NODE_SCRIPT_ID = 64,
    PV_NODE_FIRST_FIELD = 8, /* in which a wrapper has what it wraps */

    /* From the frame pointer. */
    PV_NODE_FRAME_CONTEXT = -8, /* or a marker, in a frame that is not a function's */
    PV_NODE_FRAME_CLOSURE = -16,
    PV_NODE_FRAME_BYTECODE = -32,
    PV_NODE_FRAME_BYTECODE_OFFSET = -40,
};

struct pv_node_heap {
    struct pv_process *process;
    struct pv_node_layout layout;
    size_t budget;       /* in bytes; reads fail once it is spent */
    struct pv_map types; /* by map */
};

void pv_node_heap_release(struct pv_node_heap *heap);

static inline bool pv_node_is_object(pv_node_value value)
{
    const uint64_t lowest = 1 << 16, user_space = 1ULL << 47;
    return value % PV_NODE_WORD == PV_NODE_TAG && value > lowest && value < user_space;
}

static inline bool pv_node_is_smi(pv_node_value value)
{
    return !(uint32_t)value;
}

static inline int32_t pv_node_smi(pv_node_value value)
{
    return (int32_t)(value >> 32);
}

static inline pv_address pv_node_address(pv_node_value object, int64_t offset)
{
    return object - PV_NODE_TAG + (uint64_t)offset;
}

/* Takes the cost of a read of this size from the budget. False if there is not enough. */
bool pv_node_heap_spend(struct pv_node_heap *heap, size_t size);
PV_MUST_CHECK bool pv_node_heap_read(struct pv_node_heap *heap, pv_address address, void *out,
                                     size_t size);

pv_node_value pv_node_field(struct pv_node_heap *heap, pv_node_value object, int64_t offset);

/* Of any kind of array of values. A weak pointer is given as a strong one. */
pv_node_value pv_node_element(struct pv_node_heap *heap, pv_node_value array, int64_t index);

/* The instance type of the objects that have this map, or -1. */
int32_t pv_node_type_by_map(struct pv_node_heap *heap, pv_node_value map);

static inline int32_t pv_node_type(struct pv_node_heap *heap, pv_node_value object)
{
    return pv_node_type_by_map(heap, pv_node_field(heap, object, 0));
}

/* The object if it has this type, else 0. */
static inline pv_node_value pv_node_as(struct pv_node_heap *heap, pv_node_value object,
                                       int32_t type)
{
    return type && pv_node_type(heap, object) == type ? object : 0;
}

/* Replaces `bytes` with those of an array whose first is at `data`. On failure it is left empty. */
bool pv_node_read_bytes(struct pv_node_heap *heap, pv_node_value array, int32_t data,
                        struct pv_text *bytes);

static inline struct pv_cursor pv_node_cursor(const struct pv_text *bytes)
{
    return pv_cursor_over(pv_text_string(bytes), pv_text_length(bytes));
}
