/* Finds the blob at an address of the VM's code cache, and remembers those that samples have met.
 *
 * A walk uses what is remembered without checking it. One read at its end then shows whether all
 * those blobs are still there. */
#pragma once

#include "runtime/java/blob.h"

#define PV_JAVA_CODE_HEAP_LIMIT 4

struct pv_java_code_heap {
    pv_address start, end;
    pv_address map; /* has a byte for each segment, which leads back to the start of its block */
    unsigned shift; /* gives a segment's size */
};

struct pv_java_known_blob {
    pv_address start;
    struct pv_java_blob *blob;
};

struct pv_java_code_cache {
    struct pv_java_methods *methods;
    struct pv_java_code_heap heaps[PV_JAVA_CODE_HEAP_LIMIT];
    size_t heap_count;
    PV_ARRAY(struct pv_java_known_blob) known; /* in order of address */
    size_t size;                               /* of those, in bytes */

    PV_ARRAY(struct pv_java_blob *) unchecked; /* that this walk has used */
    PV_ARRAY(struct pv_java_blob *) dropped;   /* which it may still be using */
    bool checks_at_once;                       /* as the last walk used one that had gone */
};

/* False if the VM has none that makes sense. */
bool pv_java_code_cache_init(struct pv_java_code_cache *cache, struct pv_java_methods *methods);

bool pv_java_code_cache_holds(const struct pv_java_code_cache *cache, pv_address address);

/* For a stack of that `time`. NULL if no code is there. It is valid until the confirmation. */
struct pv_java_blob *pv_java_code_cache_find(struct pv_java_code_cache *cache, pv_address address,
                                             int64_t time);

/* Gives the description its places, if it has none yet. False if they cannot be read. */
bool pv_java_code_cache_describe(struct pv_java_code_cache *cache, struct pv_java_blob *blob,
                                 struct pv_java_desc *desc, int64_t time);

/* Ends a walk. False if a blob that it used has gone, which the next walk will know. */
bool pv_java_code_cache_confirm(struct pv_java_code_cache *cache);

/* Forgets all blobs. It can then be used again. */
void pv_java_code_cache_release(struct pv_java_code_cache *cache);
