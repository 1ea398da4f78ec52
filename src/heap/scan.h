/* Goes once through a process's anonymous memory, in order of address and in short steps. It finds
 * the objects, counts them by type, and notes what each resident page is used for.
 *
 * The runtime's allocator and glibc's malloc are asked about each page. Under another malloc, the
 * pages that neither knows are searched for what looks like an object. */
#pragma once

#include "heap/glibc.h"
#include "heap/process.h"
#include "profile/model/heap.h"

struct pv_type_tally {
    int64_t count, bytes;
};

enum pv_scanned_allocator {
    PV_SCANNED_NONE,
    PV_SCANNED_RUNTIME,
    PV_SCANNED_GLIBC,
};

struct pv_heap_scan {
    struct pv_heap_process *process;
    /* The caller's, and may be NULL or become so between steps. It is given each object. */
    struct pv_address_set *objects;

    PV_ARRAY(struct pv_type_tally) types; /* by the id of the name */
    uint64_t object_count;
    uint64_t parts[PV_MEMORY_PART_COUNT];  /* resident bytes, by the allocator that has them */
    uint64_t malloced_objects;             /* those of malloc's that are objects or their buffers */
    uint64_t small_buffers, large_buffers; /* these too, unless the runtime's allocator has them */
    uint64_t unclear_bytes;
    uint64_t resident;           /* of all that was scanned so far */
    uint64_t static_data;        /* the resident .bss of its files, which is not scanned */
    const char *other_allocator; /* NULL for glibc's malloc */

    PV_ARRAY(struct pv_segment) ranges;
    size_t range;
    pv_address next, reach, searched;
    uint64_t countable; /* bounds the work on buffers, which overlap only if they are misread */
    enum pv_scanned_allocator allocator; /* that is to be asked about `next` */
    struct pv_glibc_malloc glibc;
    struct pv_heap_span span;
};

/* The process must outlive it. */
void pv_heap_scan_begin(struct pv_heap_scan *scan, struct pv_heap_process *process);

/* False once all has been scanned. A step takes some microseconds. */
bool pv_heap_scan_step(struct pv_heap_scan *scan);

/* Fills the empty `types`. */
void pv_heap_scan_list_types(const struct pv_heap_scan *scan, struct pv_heap_types *types);

void pv_heap_scan_release(struct pv_heap_scan *scan);

/* Whether a mapping is private memory that no file backs. */
bool pv_heap_is_anonymous(const struct pv_mapping *mapping);
