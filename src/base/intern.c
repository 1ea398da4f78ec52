#include "base/intern.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    BLOCK_SIZE = 16 * 1024,
    ALIGNMENT = 8,
};

static const char *store(struct pv_intern *table, const void *bytes, size_t size)
{
    size_t padded = (size + ALIGNMENT) & ~(size_t)(ALIGNMENT - 1);
    if (padded > table->room_size) {
        table->room_size = PV_MAX(padded, (size_t)BLOCK_SIZE);
        table->room = pv_alloc(table->room_size, 1);
        PV_PUSH(&table->blocks, table->room);
    }
    char *copy = memcpy(table->room, bytes, size);
    table->room += padded;
    table->room_size -= padded;
    return copy;
}

/* Strings whose hashes collide take the following keys. `*key` is set to the string's key, or else
 * to the first free one. */
static const uint64_t *look_up(const struct pv_intern *table, const void *bytes, size_t size,
                               uint64_t *key)
{
    *key = pv_hash_bytes(bytes, size, 0);
    for (const uint64_t *id; (id = pv_map_find(&table->ids, *key)); ++*key) {
        const struct pv_interned *entry = &table->entries.items[*id];
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return id;
    }
    return NULL;
}

bool pv_intern_find(const struct pv_intern *table, const void *bytes, size_t size, uint32_t *id)
{
    uint64_t key;
    const uint64_t *known = look_up(table, bytes, size, &key);
    if (known)
        *id = (uint32_t)*known;
    return known != NULL;
}

uint32_t pv_intern_add(struct pv_intern *table, const void *bytes, size_t size)
{
    uint64_t key;
    const uint64_t *known = look_up(table, bytes, size, &key);
    if (known)
        return (uint32_t)*known;
    uint32_t id = pv_intern_count(table);
    PV_PUSH(&table->entries, (struct pv_interned){store(table, bytes, size), size});
    table->size += size;
    *pv_map_slot(&table->ids, key) = id;
    return id;
}

void pv_intern_release(struct pv_intern *table)
{
    PV_EACH (block, &table->blocks)
        free(*block);
    free(table->blocks.items);
    free(table->entries.items);
    pv_map_release(&table->ids);
    *table = (struct pv_intern){0};
}
