/* Reads objects from a CPython that may be running, through a validated reader
 * (target/memory/validated_read.h).
 *
 * Each function logs its reads of anything that could change, so that the caller can confirm the
 * result afterwards. Those that say they "peek" do not log. */
#pragma once

#include "runtime/cpython/objects/dicts.h"
#include "runtime/cpython/objects/objects.h"
#include "target/memory/validated_read.h"

/* All zeros is ready to begin. It must not be moved afterwards. */
struct pv_heap {
    struct pv_python python; /* a copy that reads through the reader's page cache */
    const struct pv_heap_layout *layout;
    struct pv_validated_reader reader;
};

void pv_heap_begin(struct pv_heap *heap, const struct pv_python *python);
void pv_heap_release(struct pv_heap *heap);

static inline uint64_t pv_heap_word(struct pv_heap *heap, pv_address address)
{
    return pv_validated_word(&heap->reader, address);
}

/* Copies and decodes a frame. */
bool pv_heap_frame(struct pv_heap *heap, pv_address address, struct pv_frame_bytes *copy,
                   struct pv_python_frame *frame);

/* Peeks at an upper bound on the reference count. It is 0 for an object that has been freed. */
uint64_t pv_heap_references(struct pv_heap *heap, pv_address object);

/* The object's type, or 0 if there is no live object at that address. */
pv_address pv_heap_type(struct pv_heap *heap, pv_address object);

struct pv_type_name {
    char text[128];
};

/* Both peek. The second returns the type itself or the base class that has this name, or 0. */
bool pv_heap_type_name(struct pv_heap *heap, pv_address type, struct pv_type_name *name);
pv_address pv_heap_base_named(struct pv_heap *heap, pv_address type, const char *name);

/* Peeks at Py_TPFLAGS_HEAPTYPE, since a class may take the name of a built-in type. */
bool pv_heap_type_is_built_in(struct pv_heap *heap, pv_address type);

/* An instance's own attribute, or 0. */
pv_address pv_heap_attribute(struct pv_heap *heap, pv_address object, const char *name);

/* As pv_python_read_name(). */
bool pv_heap_add_name(struct pv_heap *heap, pv_address string, struct pv_text *text);

/* The number of an int's digits, negative for a negative one. On 2.7, also a bool's value. */
int64_t pv_heap_digit_count(struct pv_heap *heap, pv_address integer);

/* The lowest 64 bits of an int that is not negative. */
uint64_t pv_heap_natural(struct pv_heap *heap, pv_address integer);

bool pv_heap_is(struct pv_heap *heap, pv_address object, const char *type_name);

/* Where the items of a tuple or list lie, a word each. */
struct pv_python_items {
    pv_address first;
    uint64_t count;
};

bool pv_heap_tuple(struct pv_heap *heap, pv_address tuple, struct pv_python_items *items);
bool pv_heap_list(struct pv_heap *heap, pv_address list, struct pv_python_items *items);

/* 0 past the end. */
pv_address pv_heap_item(struct pv_heap *heap, const struct pv_python_items *items, uint64_t index);

/* A set's table, in which most entries are vacant. */
struct pv_python_set {
    pv_address table;
    uint64_t size, used;
};

bool pv_heap_set(struct pv_heap *heap, pv_address object, struct pv_python_set *set);

/* 0 for a vacant entry. */
pv_address pv_heap_set_key(struct pv_heap *heap, const struct pv_python_set *set, uint64_t index);
