#include "runtime/node/code_cache.h"

static size_t size_of(const struct pv_node_code *code)
{
    return sizeof(*code) + code->spans.capacity * sizeof(struct pv_node_span) +
           code->inlinings.capacity * sizeof(struct pv_node_inlining);
}

struct pv_node_code *pv_node_code_cache_find(const struct pv_node_code_cache *cache,
                                             pv_address address)
{
    size_t count = PV_COUNT_UP_TO(&cache->entries, start, address);
    struct pv_node_code *code = count ? cache->entries.items[count - 1].code : NULL;
    return code && address - code->start < code->size ? code : NULL;
}

void pv_node_code_cache_add(struct pv_node_code_cache *cache, struct pv_node_code *code)
{
    size_t first = PV_COUNT_UP_TO(&cache->entries, start, code->start) -
                   !!pv_node_code_cache_find(cache, code->start);
    size_t count = cache->entries.count, end = first;
    struct pv_node_cached_code *entries = PV_RESERVE(&cache->entries, count + 1);
    for (; end < count && entries[end].start < code->start + code->size; end++) {
        cache->size -= size_of(entries[end].code);
        pv_node_code_free(entries[end].code);
    }
    memmove(&entries[first + 1], &entries[end], (count - end) * sizeof(*entries));
    entries[first] = (struct pv_node_cached_code){code->start, code};
    cache->entries.count = first + 1 + count - end;
    cache->size += size_of(code);
}

void pv_node_code_cache_release(struct pv_node_code_cache *cache)
{
    PV_EACH (entry, &cache->entries)
        pv_node_code_free(entry->code);
    PV_ARRAY_RELEASE(&cache->entries);
    cache->size = 0;
}
