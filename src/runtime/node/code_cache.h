/* Keeps the code that samples have met, by the address of its instructions. It checks nothing. */
#pragma once

#include "runtime/node/code.h"

struct pv_node_cached_code {
    pv_address start;
    struct pv_node_code *code;
};

/* All zeros is empty. */
struct pv_node_code_cache {
    PV_ARRAY(struct pv_node_cached_code) entries; /* in order, and none overlaps another */
    size_t size;
};

/* NULL if none covers the address. It is valid until the next addition. */
struct pv_node_code *pv_node_code_cache_find(const struct pv_node_code_cache *cache,
                                             pv_address address);

/* Takes `code`, and frees any that it overlaps. */
void pv_node_code_cache_add(struct pv_node_code_cache *cache, struct pv_node_code *code);

void pv_node_code_cache_release(struct pv_node_code_cache *cache);
