/* The offsets that one CPython version uses for objects, local variables and asyncio tasks.
 *
 * It continues layout.h and follows its conventions. It is a separate table because the BPF program
 * needs it only for labels. */
#pragma once

#include <stdint.h>

/* What an instruction loads, or else does, as far as runtime/cpython/waits/ needs to know. */
enum pv_opcode_class {
    PV_OPCODE_OTHER = '.',
    PV_OPCODE_EXTENSION = 'x', /* of the next one's argument */
    PV_OPCODE_REPLACED = '?',  /* by tracing or the JIT, which keeps the real one elsewhere */
    PV_OPCODE_LOCAL = 'l',
    PV_OPCODE_TWO_LOCALS = 'L', /* the last is in the low half of the argument */
    PV_OPCODE_CELL = 'c',
    PV_OPCODE_GLOBAL = 'g',
    PV_OPCODE_FLAGGED_GLOBAL = 'G', /* the lowest bit of the argument is a flag */
    PV_OPCODE_ATTRIBUTE = 'a',
    PV_OPCODE_FLAGGED_ATTRIBUTE = 'A',
    PV_OPCODE_WITH = 'w', /* SETUP_WITH */
};

struct pv_heap_layout {
    struct {
        uint32_t body;                      /* sizeof(PyObject): the first field of its own */
        uint32_t local_count, shared_count; /* optional: ob_ref_local and ob_ref_shared */
        uint32_t base_type, members;        /* in a type */
    } any;

    struct {
        uint32_t digits;
        uint32_t tag_bits; /* optional: the low bits of lv_tag, which hold the sign */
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
        uint32_t global_names; /* co_names, which has those of attributes too */
        uint32_t kinds;        /* optional: co_localspluskinds; else the next two */
        uint32_t cell_names, free_names;
        uint32_t slots; /* optional: f_localsplus; else they follow the frame */
    } variables;

    /* The rest are 0 before 3.8. */

    struct {
        uint32_t code, closure;
    } function;

    /* Coroutines are laid out alike. */
    struct {
        uint32_t frame; /* a pointer if frames are objects */
        /* The top of the value stack is `stack_index` words past `stack_pointer`, or past the end
         * of the frame if that is absent. Both are optional offsets in the frame. */
        uint32_t stack_pointer, stack_index;
        uint32_t awaited_depth; /* of the awaited object, in words below the top */
        /* Optional: how many frame states just before `executing` mean "suspended in an await".
         * Without it, the next instruction tells. */
        uint32_t delegating_states;
        uint32_t bytecode, yield_from; /* optional: in a code object, and the opcode */
    } generator;

    struct {
        uint32_t frame; /* optional */
    } frame_object;

    struct {
        const char *registry; /* the WeakSet in asyncio.tasks */
        uint32_t gap;         /* between a future's fields and those of a task */
        uint32_t is_linked;   /* C tasks are in linked lists instead */
        uint32_t running;     /* optional: a thread state has its task within a few words of this */
    } task;

    struct {
        uint32_t current;               /* in a thread state */
        uint32_t is_entered_by_threads; /* Thread.run() is called in one, which may be inherited */
    } context;

    struct {
        uint32_t is_shared; /* its lists are in _PyRuntime, rather than in an interpreter */
    } collector;

    /* For `with` blocks and calls. */
    struct {
        uint32_t globals;                  /* in a frame */
        uint32_t exception_table;          /* optional, in a code object; else the next two */
        uint32_t value_stack, block_count; /* in a frame, which its blocks follow */
        uint32_t exit_is_unbound;          /* a `with` keeps __exit__ and its manager apart */
        /* A character for each opcode: its class, and '0' plus the code units of its cache. */
        const char *opcodes;
        const char *caches; /* optional */
    } control;
};
