/* Reads every object of a CPython, from 3.8 on. This is the state that the files of this folder
 * share.
 *
 * Objects are found in the blocks of the allocators, rather than by references or in the
 * collector's lists: that reads memory in order, and finds those that only C code holds. The
 * allocators' pools are recognised by their headers, as a stripped build has no symbol for them. */
#pragma once

#include "runtime/cpython/frames/code.h"
#include "runtime/cpython/layout/object_layout.h"
#include "runtime/cpython/objects/heap.h"
#include "runtime/heap.h"
#include "target/memory/address_set.h"

#define PV_WORD sizeof(pv_address)

struct pv_python_type;

struct pv_object_reader {
    struct pv_heap_reader base;
    struct pv_runtime *runtime;
    const struct pv_python *python;
    struct pv_layout layout;
    struct pv_heap_layout heap_layout;
    struct pv_object_layout object_layout;

    uint64_t arena;                  /* 1 + the number of that of the last pool */
    pv_address segment, segment_end; /* of mimalloc's, in which the scan is */
    PV_ARRAY(bool) is_free;          /* for each block of one pool or page */

    struct pv_map types; /* by address */
    const struct pv_python_type *last_type;
    uint32_t values_name, bytes_name;

    /* Only if references are wanted. */
    struct pv_address_set namespaces; /* dicts whose keys are the names of attributes */
    struct pv_map running;            /* the frames that threads are in */
    struct pv_map attribute_labels, key_labels, variable_labels;
    struct pv_codes codes;
    struct pv_heap values; /* for the repr() of keys */
    struct pv_reference_visitor visitor;
    struct {
        uint32_t keys, globals, cache;
    } as;
};

extern const struct pv_runtime_heap pv_cpython_heap;

static inline struct pv_object_reader *pv_object_reader_of(struct pv_heap_reader *reader)
{
    return (struct pv_object_reader *)reader;
}

/* 0 if it cannot be read. Narrower fields are the low end of a word. */
static inline uint64_t pv_object_word(const struct pv_object_reader *reader, pv_address address)
{
    return pv_passive_word(reader->base.memory, address);
}

/* ob_size. */
static inline uint64_t pv_object_length(const struct pv_object_reader *reader, pv_address object)
{
    return pv_object_word(reader, object + reader->layout.object.size);
}

/* The word at `index` among those that follow an object's header. */
static inline uint64_t pv_object_field(const struct pv_object_reader *reader, pv_address object,
                                       size_t index)
{
    return pv_object_word(reader, object + reader->heap_layout.any.body + index * PV_WORD);
}

/* Reads a word of a container. False if it cannot be read, or all the work is spent. */
static inline bool pv_object_slot(struct pv_object_reader *reader, pv_address address,
                                  uint64_t *word)
{
    if (!reader->base.slots_left)
        return false;
    reader->base.slots_left--;
    return pv_passive_get(reader->base.memory, address, word);
}

/* These pass a reference to the visitor. The second is for a word that may be none. */
static inline void pv_object_refer(struct pv_object_reader *reader, pv_address target,
                                   uint32_t label)
{
    if (target)
        reader->visitor.visit(reader->visitor.context, target, label, true);
}

static inline void pv_object_may_refer(struct pv_object_reader *reader, pv_address target,
                                       uint32_t label)
{
    if (target >= PV_PAGE_SIZE)
        reader->visitor.visit(reader->visitor.context, target, label, false);
}
