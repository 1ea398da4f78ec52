#include "base/map.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    FIRST_CAPACITY = 16
};

/* Keys come from files and targets. Without a secret multiplier, chosen keys could all land in one
 * slot and make the time quadratic. */
static uint64_t multiplier;

__attribute__((constructor)) static void choose_multiplier(void)
{
    multiplier = pv_hash_secret() | 1;
}

static size_t home_of(const struct pv_map *map, uint64_t key)
{
    return pv_hash_word(key * multiplier) & (map->capacity - 1);
}

/* The slot that holds a key other than 0, or the empty one where it belongs. */
static struct pv_map_entry *probe(const struct pv_map *map, uint64_t key)
{
    size_t i = home_of(map, key);
    while (map->slots[i].key && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

static void grow(struct pv_map *map)
{
    struct pv_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    map->slots = pv_alloc(map->capacity + 1, sizeof(*map->slots));
    /* A fresh page that is read before it is written faults twice. */
    memset(map->slots, 0, map->capacity * sizeof(*map->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *probe(map, old.slots[i].key) = old.slots[i];
    if (old.has_zero)
        map->slots[map->capacity] = old.slots[old.capacity];
    free(old.slots);
}

uint64_t *pv_map_find(const struct pv_map *map, uint64_t key)
{
    if (map->count == 0)
        return NULL;
    if (key == 0)
        return map->has_zero ? &map->slots[map->capacity].value : NULL;
    struct pv_map_entry *entry = probe(map, key);
    return entry->key ? &entry->value : NULL;
}

static struct pv_map_entry *entry_for(const struct pv_map *map, uint64_t key)
{
    return key ? probe(map, key) : &map->slots[map->capacity];
}

uint64_t *pv_map_slot(struct pv_map *map, uint64_t key)
{
    struct pv_map_entry *entry = map->slots ? entry_for(map, key) : NULL;
    if (entry && (key ? entry->key != 0 : map->has_zero))
        return &entry->value;
    if (!entry || (map->count + 1) * 4 > map->capacity * 3) {
        grow(map);
        entry = entry_for(map, key);
    }
    *entry = (struct pv_map_entry){.key = key};
    map->has_zero |= key == 0;
    map->count++;
    return &entry->value;
}

void pv_map_prefetch(const struct pv_map *map, uint64_t key)
{
    if (map->slots)
        __builtin_prefetch(&map->slots[home_of(map, key)]);
}

void pv_map_remove(struct pv_map *map, uint64_t key)
{
    if (!pv_map_find(map, key))
        return;
    map->count--;
    if (key == 0) {
        map->has_zero = false;
        return;
    }
    /* Linear probing: later entries move back, so that no search ends early at the hole. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, key) - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].key = 0;
}

const struct pv_map_entry *pv_map_next(const struct pv_map *map, size_t *position)
{
    while (*position < map->capacity + map->has_zero) {
        size_t i = (*position)++;
        if (i == map->capacity || map->slots[i].key)
            return &map->slots[i];
    }
    return NULL;
}

void pv_map_clear(struct pv_map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof(*map->slots));
    map->count = 0;
    map->has_zero = false;
}

void pv_map_release(struct pv_map *map)
{
    free(map->slots);
    *map = (struct pv_map){0};
}
