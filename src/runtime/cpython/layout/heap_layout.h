/* Where one CPython version keeps the things that only user space reads: values and tasks.
 *
 * It goes on from layout.h, by the same rules, and is apart so that the probe need not carry it. */
#pragma once

#include <stdint.h>

struct pv_heap_layout {
    struct {
        uint32_t body;                      /* what follows an object's header */
        uint32_t local_count, shared_count; /* optional: the references, if free-threaded */
        uint32_t base_type;                 /* in a type */
    } any;

    struct {
        uint32_t digits;
        uint32_t tag_bits; /* optional: the size is shifted by this, and is no longer signed */
    } integer;

    struct {
        uint32_t items;
    } tuple;

    struct {
        uint32_t items, capacity;
    } list;

    struct {
        uint32_t data;
    } bytearray;

    struct {
        uint32_t used;
    } dict;

    struct {
        uint32_t used, mask, table;
        uint32_t key; /* in an entry, whose other word is the hash */
    } set;

    /* In a code object. */
    struct {
        uint32_t flags, positional_count;
        uint32_t keyword_count; /* optional */
        uint32_t names;
        uint32_t kinds; /* optional: without it, cells have names of their own */
        uint32_t cell_names, free_names;
        uint32_t slots; /* optional: in a frame object. Other frames end with them. */
    } variables;

    /* The rest are 0 before 3.8. */

    struct {
        uint32_t code, closure;
    } function;

    /* Coroutines are laid out alike. */
    struct {
        uint32_t frame; /* a pointer if frames are objects */
        /* In the frame, each optional: its stack ends so many words after that pointer, or else
         * after its own end. */
        uint32_t stack_pointer, stack_index;
        uint32_t awaited_depth; /* in words from that end */
        /* Optional: so many states before `executing` mean that it awaits something. Otherwise
         * its next instruction tells. */
        uint32_t delegating_states;
        uint32_t bytecode, yield_from; /* optional: in a code object, and the opcode */
    } generator;

    struct {
        uint32_t frame; /* optional */
    } frame_object;

    struct {
        const char *registry; /* the WeakSet in asyncio.tasks */
        uint32_t gap;         /* between a future's fields and those of a task */
        uint32_t is_linked;   /* tasks in C are kept in lists instead */
    } task;

    struct {
        uint32_t is_shared; /* its lists are in _PyRuntime, rather than in an interpreter */
    } collector;
};
