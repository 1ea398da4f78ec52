/* A hash table from 64-bit keys to 64-bit values. All zeros is an empty table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pv_map_entry {
    uint64_t key, value;
};

struct pv_map {
    struct pv_map_entry *slots; /* `capacity` slots, and one more for the key 0 */
    size_t capacity;
    size_t count;
    bool has_zero;
};

/* The key's value, or NULL. The pointer is valid until the next insertion or removal. */
uint64_t *pv_map_find(const struct pv_map *map, uint64_t key);

/* The same, but a missing key is inserted with the value 0. */
__attribute__((returns_nonnull)) uint64_t *pv_map_slot(struct pv_map *map, uint64_t key);

/* Starts to bring the key's place into the CPU's cache. */
void pv_map_prefetch(const struct pv_map *map, uint64_t key);

void pv_map_remove(struct pv_map *map, uint64_t key);

/* Visits the entries in no set order; `*position` starts at 0. NULL follows the last. */
const struct pv_map_entry *pv_map_next(const struct pv_map *map, size_t *position);

/* Empties the table and keeps its memory. */
void pv_map_clear(struct pv_map *map);
void pv_map_release(struct pv_map *map);

/* One key from two 32-bit ids. */
static inline uint64_t pv_map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* For tables whose values are pointers. A missing key gives NULL. */
static inline void *pv_map_pointer(const struct pv_map *map, uint64_t key)
{
    const uint64_t *value = pv_map_find(map, key);
    return value ? (void *)(uintptr_t)*value : NULL;
}

static inline void pv_map_set_pointer(struct pv_map *map, uint64_t key, const void *pointer)
{
    *pv_map_slot(map, key) = (uintptr_t)pointer;
}
