/* What is known of each type that has instances: its name, how they are laid out, and which of
 * their words may be references. */
#pragma once

#include "runtime/cpython/heap/reader.h"

/* The built-in type whose layout an instance starts with, as far as that needs code of its own. */
enum pv_shape {
    PV_SHAPE_OTHER,
    PV_SHAPE_FLOAT,
    PV_SHAPE_INT,
    PV_SHAPE_STR,
    PV_SHAPE_BYTES,
    PV_SHAPE_BYTEARRAY,
    PV_SHAPE_ARRAY,
    PV_SHAPE_NDARRAY,
    PV_SHAPE_DATETIME,
    PV_SHAPE_QUEUE,
    PV_SHAPE_TUPLE,
    PV_SHAPE_LIST, /* from here to the ordered dict, they have a buffer that grows */
    PV_SHAPE_SET,
    PV_SHAPE_DEQUE,
    PV_SHAPE_DICT,
    PV_SHAPE_ORDERED_DICT,
    PV_SHAPE_TYPE,
    PV_SHAPE_FUNCTION,
    PV_SHAPE_CODE,
    PV_SHAPE_CELL,
    PV_SHAPE_FRAME,
    PV_SHAPE_GENERATOR,
    PV_SHAPE_TRACEBACK,
    PV_SHAPE_EXCEPTION,
    PV_SHAPE_WEAK_REFERENCE,
    PV_SHAPE_CACHE,
    PV_SHAPE_CACHE_LINK,
};

/* Py_TPFLAGS_... */
enum {
    PV_TYPE_IS_HEAP_TYPE = 1 << 9,
    PV_TYPE_HAS_GC = 1 << 14,
};

/* No installed header has these. Each is an index for pv_object_field(). */
enum {
    PV_ARRAY_DATA = 1,
    PV_ARRAY_CAPACITY,
    PV_ARRAY_DESCRIPTOR,

    PV_DEQUE_LEFT_BLOCK = 1,
    PV_DEQUE_LEFT_INDEX = 3,

    PV_QUEUE_ITEMS = 3, /* from 3.13, where it has this many fields; before, it has a list */
    PV_QUEUE_CAPACITY,
    PV_QUEUE_FIELDS = 7,

    PV_NDARRAY_DATA = 0,
    PV_NDARRAY_RANK,
    PV_NDARRAY_SHAPE,
    PV_NDARRAY_BASE = 4,
    PV_NDARRAY_DTYPE,
    PV_NDARRAY_FLAGS,
};

/* A block of a deque has so many items, between its two links. */
#define PV_DEQUE_BLOCK_ITEMS 64

struct pv_type_field {
    uint32_t offset, label;
};

struct pv_python_type {
    pv_address address;
    uint32_t name;
    enum pv_shape shape;
    uint64_t flags;
    uint32_t header_size; /* of what precedes an instance in its block */
    uint32_t basic_size, item_size;
    uint32_t shape_size; /* the basic size of the type that has given it its shape */
    int64_t dict_offset;
    pv_address keys;                       /* that its instances share, or 0 */
    PV_ARRAY(struct pv_type_field) fields; /* only if references are wanted */
};

/* NULL if no type is at that address. The second only looks among those that were read before. */
const struct pv_python_type *pv_python_type_read(struct pv_object_reader *reader,
                                                 pv_address address);

static inline const struct pv_python_type *pv_python_type_find(struct pv_object_reader *reader,
                                                               pv_address address)
{
    if (reader->last_type && reader->last_type->address == address)
        return reader->last_type;
    const struct pv_python_type *type = pv_map_pointer(&reader->types, address);
    reader->last_type = type ?: reader->last_type;
    return type;
}

/* The shape of an object's type, if that was read before. */
static inline enum pv_shape pv_python_shape_of(struct pv_object_reader *reader, pv_address object)
{
    const struct pv_python_type *type =
        pv_python_type_find(reader, pv_object_word(reader, object + reader->layout.object.type));
    return type ? type->shape : PV_SHAPE_OTHER;
}

/* Whether a type is at that address. Nothing is remembered. */
bool pv_python_is_type(struct pv_object_reader *reader, pv_address address);

/* Appends "module.Class", or for a built-in type its bare name. */
void pv_python_type_name(struct pv_object_reader *reader, pv_address address, struct pv_text *name);

void pv_python_types_release(struct pv_object_reader *reader);
