/* What `heap` has found in one process, as its outputs read it.
 *
 * It owns its strings. They are the program's, in any encoding, so whoever shows one escapes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* The values of a heap's profile. Files hold them, so they never change. */
#define PV_HEAP_BYTES "heap_bytes"
#define PV_HEAP_OBJECTS "heap_objects"

struct pv_heap_type {
    char *name;
    uint64_t count, bytes;
};

/* All zeros is empty. */
struct pv_heap_types {
    PV_ARRAY(struct pv_heap_type) list; /* largest first, and each name once */
    uint64_t count, bytes;              /* of all objects */
};

/* Where memory is. All but swap add up to the resident size. */
enum pv_memory_part {
    PV_MEMORY_OBJECTS,
    PV_MEMORY_ALLOCATOR_FREE,
    PV_MEMORY_MALLOC_USED,
    PV_MEMORY_MALLOC_FREE,
    PV_MEMORY_OTHER_ALLOCATOR,
    PV_MEMORY_STACKS,
    PV_MEMORY_FILES,
    PV_MEMORY_SHARED_MEMORY,
    PV_MEMORY_UNEXPLAINED,
    PV_MEMORY_SWAP,
    PV_MEMORY_PART_COUNT,
};

struct pv_memory_use {
    uint64_t resident; /* the kernel's figure; of a core, its pages that are not all zeros */
    uint64_t parts[PV_MEMORY_PART_COUNT];
    char *other_allocator; /* the name of a malloc that is not glibc's, or NULL */
    /* Of the resident memory that is no file's: what other processes still share with it since a
     * fork, and the rest. */
    uint64_t shared, copied;
    bool is_forked;
};

enum pv_holder_kind {
    PV_HOLDER_NAMED,   /* its path starts at a module, a frame or the like */
    PV_HOLDER_NATIVE,  /* all that only native code holds */
    PV_HOLDER_GARBAGE, /* unreachable cycles, and what they hold */
};

/* No object counts towards two of them. */
struct pv_holder {
    char *path;
    char *type;   /* of the object there, or NULL */
    char *also;   /* another path that holds it too, or NULL */
    char *mostly; /* the deepest path that has half of its bytes, or NULL */
    char *mostly_type;
    uint64_t bytes, count;
    int32_t pid;
    enum pv_holder_kind kind;
    bool
        is_rest; /* it is what remains of the path, less the holders that are listed on their own */
};

#define PV_NO_HOLDER UINT32_MAX

/* The dominator tree, with the objects that have one path taken together. */
struct pv_holder_node {
    uint32_t parent; /* a lower index, or PV_NO_HOLDER */
    char *name;      /* without any line's number, so that two snapshots can be compared */
    uint64_t own_bytes, own_count;
};

/* What could not be read, as the program changed it meanwhile or it is in swap. */
struct pv_heap_losses {
    uint64_t objects, references, bytes;
};

/* All zeros is empty. */
struct pv_heap_snapshot {
    int32_t pid;
    char *command, *runtime;
    bool is_core;
    struct pv_memory_use memory;
    struct pv_heap_types types;
    PV_ARRAY(struct pv_holder) holders; /* largest first */
    PV_ARRAY(struct pv_holder_node) tree;
    bool has_holders;
    char *limit; /* why not, if they were wanted; else NULL */
    struct pv_heap_losses losses;
};

typedef PV_ARRAY(struct pv_heap_snapshot) pv_heap_snapshots;

struct pv_profile;

/* Whether the value that it shows is one of those two. It then has no samples, and no noise. */
bool pv_heap_is_shown(const struct pv_profile *profile);

#define PV_HEAP_CAPTION "a snapshot of the heap"

/* Sorts the list, and merges the types that have one name. */
void pv_heap_types_settle(struct pv_heap_types *types);
void pv_heap_types_release(struct pv_heap_types *types);

void pv_heap_snapshot_sort_holders(struct pv_heap_snapshot *snapshot);

/* Adds another process's memory, types, holders and losses. */
void pv_heap_snapshot_add(struct pv_heap_snapshot *sum, const struct pv_heap_snapshot *part);
void pv_heap_snapshot_release(struct pv_heap_snapshot *snapshot);
