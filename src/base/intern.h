/* An intern table: stores each distinct byte string once, and gives it a small id.
 *
 * Ids count up from 0 in the order of insertion. The table owns its copies, and never drops one. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/map.h"

struct pv_interned {
    const char *bytes;
    size_t size;
};

/* All zeros is an empty table. */
struct pv_intern {
    PV_ARRAY(struct pv_interned) entries;
    struct pv_map ids;       /* by hash */
    PV_ARRAY(char *) blocks; /* own the bytes */
    char *room;
    size_t room_size;
    size_t size; /* of all the entries */
};

/* The id of these bytes, which are copied if they are new. */
uint32_t pv_intern_add(struct pv_intern *table, const void *bytes, size_t size);

/* False if the table lacks them. */
bool pv_intern_find(const struct pv_intern *table, const void *bytes, size_t size, uint32_t *id);

/* The table's copy: NUL-terminated, aligned to 8 bytes, and in place until the table's release. */
static inline const void *pv_intern_bytes(const struct pv_intern *table, uint32_t id)
{
    return table->entries.items[id].bytes;
}

static inline uint32_t pv_intern_count(const struct pv_intern *table)
{
    return (uint32_t)table->entries.count;
}

void pv_intern_release(struct pv_intern *table);
