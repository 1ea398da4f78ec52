/* The part of a runtime that reads all of its objects: where its allocator keeps them, their types
 * and sizes, and what each refers to. src/heap/ drives it.
 *
 * The program may be running, so any answer can be out of date, but none may be unbounded. */
#pragma once

#include "runtime/heap_labels.h"
#include "runtime/runtime.h"
#include "target/memory/passive.h"

struct pv_block {
    pv_address start;
    uint64_t size;
};

/* The piece of an allocator's memory that one step of a scan covers. */
struct pv_heap_span {
    pv_address end;
    bool continues;   /* the allocator is to be asked about `end` next, resident or not */
    bool is_unclear;  /* its blocks could not be told apart */
    bool has_objects; /* some of them may be objects */
    pv_address reach; /* up to here, a page that nothing claims is the allocator's, and free */
    PV_ARRAY(struct pv_block) used;
};

/* A type is known by the id of its name, in the labels' strings. */
struct pv_heap_object {
    pv_address address;
    uint32_t type;
    uint64_t size;       /* as the language's own function gives it */
    uint64_t extent;     /* how much of it lies at `address` */
    uint64_t references; /* that the runtime counts to it */
    uint32_t name;       /* a label for it if nothing with a name holds it, or 0 */

    struct pv_block buffer; /* a part of `size` that lies elsewhere */
    bool is_buffer_malloced;
    /* Memory that belongs to it, but that `size` leaves out. */
    uint32_t extra_type;
    uint64_t extra_size;
    /* Another object that `size` takes in, and that is found on its own too. */
    uint32_t inner_type;
    uint64_t inner_size;
};

/* A word that is not `certain` may be no pointer at all. */
struct pv_reference_visitor {
    void (*visit)(void *context, pv_address target, uint32_t label, bool is_certain);
    void *context;
};

enum pv_root_kind {
    PV_ROOT_MODULE,   /* the object is a namespace, and keeps its name whatever refers to it */
    PV_ROOT_VARIABLE, /* a running frame refers to it */
    PV_ROOT_HINT,     /* a name for it, if it turns out that only native code holds it */
};

struct pv_root {
    pv_address object;
    uint32_t label;
    enum pv_root_kind kind;
};

/* Those of a kind are in the order in which their names are preferred. */
typedef PV_ARRAY(struct pv_root) pv_roots;

/* Each kind of runtime puts this at the start of a structure of its own. */
struct pv_heap_reader {
    /* The caller's, and set before `open`. */
    struct pv_passive *memory;
    const struct pv_images *images;
    struct pv_heap_labels *labels;
    bool wants_references; /* they will be asked for, after the scan */
    bool shows_keys;       /* labels may hold the keys of dictionaries */
    uint64_t slots_left;   /* bounds all the walks of containers together */

    /* The runtime's. Its allocator may keep only blocks up to `small_block`, and leave larger ones
     * to malloc. What it has was found by the scan so far. */
    bool uses_malloc; /* for some objects */
    uint64_t small_block;
    bool has_small_blocks, has_large_blocks;
};

struct pv_runtime_heap {
    /* Fails with PV_UNSUPPORTED for a version that it cannot read. */
    struct pv_error *(*open)(struct pv_runtime *runtime, const struct pv_heap_reader *settings,
                             struct pv_heap_reader **reader);
    void (*free)(struct pv_heap_reader *reader);

    /* Fills in the empty `span` if its allocator's memory starts or goes on at `start`. Addresses
     * only rise, and what is mapped there ends at `end`. */
    bool (*scan)(struct pv_heap_reader *reader, pv_address start, pv_address end,
                 struct pv_heap_span *span);

    /* Whether a block of any allocator holds a live object. */
    bool (*find)(struct pv_heap_reader *reader, struct pv_block block,
                 struct pv_heap_object *object);

    /* Whether one starts just at `room.start`. Unless it `was_found` there before, the checks are
     * stricter, as that may be anywhere in memory. */
    bool (*read)(struct pv_heap_reader *reader, struct pv_block room, bool was_found,
                 struct pv_heap_object *object);

    /* Call it before the next. */
    void (*list_roots)(struct pv_heap_reader *reader, pv_roots *roots);

    /* Of the object that `read` gave last. False if it changed meanwhile. */
    bool (*list_references)(struct pv_heap_reader *reader, const struct pv_heap_object *object,
                            struct pv_reference_visitor visitor);

    /* Whether the object is built into the program, and so is not on the heap. */
    bool (*is_static)(struct pv_heap_reader *reader, pv_address object);
};
