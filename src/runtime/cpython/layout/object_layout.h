/* The offsets that one CPython version uses for the sizes of objects, for their references, and in
 * mimalloc. It continues layout.h and heap_layout.h, and follows their conventions. Only `heap`
 * needs it, so it is all zeros before 3.8. */
#pragma once

#include <stdint.h>

struct pv_object_layout {
    struct {
        uint32_t gc_size;       /* optional: sizeof(PyGC_Head), which precedes a container */
        uint32_t managed_flags; /* optional: with one of these, two more words precede it */
        uint32_t has_flags;     /* they share a word with the reference count */
    } header;

    struct {
        uint32_t item_size, dict, members, weak_list_offset;
        uint32_t qualified_name; /* in a heap type, like the next */
        uint32_t keys;
    } class;

    struct {
        uint32_t size, type, offset; /* its name comes first */
    } member;

    struct {
        uint32_t full_size; /* of one that is not compact */
        uint32_t utf8, utf8_length;
        uint32_t wide, wide_length; /* optional, both together */
    } unicode;

    struct {
        uint32_t least_digits; /* that __sizeof__() counts */
    } number;

    struct {
        uint32_t capacity;
        uint32_t bytes; /* optional: the object that holds its data */
    } byte_buffer;

    struct {
        uint32_t usable;
        uint32_t log2_size; /* optional: else dict.index_size is the size */
    } keys;

    struct {
        uint32_t capacity, valid; /* bytes, if there is an instance.inline_flag */
    } values;

    struct {
        uint32_t small_table;
    } set_object;

    struct {
        uint32_t globals, defaults, keyword_defaults;
    } callable;

    struct {
        uint32_t arguments, traceback, context, cause;
    } exception;

    struct {
        uint32_t callback;
    } weak_reference;

    struct {
        uint32_t cell_arguments; /* optional: co_cell2arg */
        uint32_t extra;
        uint32_t cache, cache_size; /* optional: the tuples that were made for its attributes */
    } code_object;

    /* In the frame that `layout.frame` describes. */
    struct {
        uint32_t globals, locals;
        uint32_t function;    /* if frames are not objects */
        uint32_t value_stack; /* optional: where its variables end */
    } scope;

    /* All optional, together. */
    struct {
        uint32_t segment_size, slice_size;
        uint32_t size, used_pages, slice_count, entry_count, slices; /* in a segment */
        uint32_t page_size;                                          /* of mi_page_t */
        uint32_t capacity, block_size, free, local_free, thread_free;
        /* Optional: the byte and bits that are 0 in a page without objects. */
        uint32_t tag, tag_mask;
    } mimalloc;
};
