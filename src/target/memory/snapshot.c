#include "target/memory/snapshot.h"

#include <string.h>

#include "base/alloc.h"

enum {
    EXTENT_LIMIT = 1024, /* so a snapshot takes at most 4 MB */
    IDLE_LIMIT = 24,     /* long enough for a stack that alternates, short enough to stay small */
    BRIEF_LIMIT = 3,
    GAP_LIMIT = 3072, /* copying this much costs as much as one more range */
};

static pv_address page_of(pv_address address)
{
    return address & ~(PV_PAGE_SIZE - 1);
}

/* How much of a range lies in its first page. */
static size_t first_part(pv_address address, size_t size)
{
    return PV_MIN(size, page_of(address) + PV_PAGE_SIZE - address);
}

/* Where the page's extent is, or belongs. */
static size_t place_of(const struct pv_prefetch_set *prefetch, pv_address page)
{
    if (prefetch->last < prefetch->extents.count &&
        prefetch->extents.items[prefetch->last].page == page)
        return prefetch->last;
    return page ? PV_COUNT_UP_TO(&prefetch->extents, page, page - 1) : 0;
}

static void add_within_page(struct pv_prefetch_set *prefetch, pv_address address, size_t size,
                            uint16_t idle)
{
    struct pv_extent added = {.page = page_of(address), .idle = idle};
    added.start = (uint16_t)(address - added.page);
    added.end = (uint16_t)(added.start + size);

    size_t low = prefetch->last = place_of(prefetch, added.page);
    if (low < prefetch->extents.count && prefetch->extents.items[low].page == added.page) {
        added.start = PV_MIN(added.start, prefetch->extents.items[low].start);
        added.end = PV_MAX(added.end, prefetch->extents.items[low].end);
        added.idle = PV_MIN(added.idle, prefetch->extents.items[low].idle);
    } else if (prefetch->extents.count < EXTENT_LIMIT) {
        PV_RESERVE(&prefetch->extents, prefetch->extents.count + 1);
        struct pv_extent *place = prefetch->extents.items + low;
        memmove(place + 1, place, (prefetch->extents.count++ - low) * sizeof(*place));
    } else {
        return;
    }
    prefetch->extents.items[low] = added;
}

void pv_prefetch_set_add(struct pv_prefetch_set *prefetch, pv_address address, size_t size)
{
    for (size_t part; size; address += part, size -= part) {
        part = first_part(address, size);
        add_within_page(prefetch, address, part, 0);
    }
}

void pv_prefetch_set_renew(struct pv_prefetch_set *prefetch)
{
    PV_EACH (extent, &prefetch->extents)
        extent->idle = 0;
}

void pv_prefetch_set_clear(struct pv_prefetch_set *prefetch)
{
    prefetch->extents.count = 0;
}

void pv_prefetch_set_release(struct pv_prefetch_set *prefetch)
{
    PV_ARRAY_RELEASE(&prefetch->extents);
}

static void forget_idle(struct pv_prefetch_set *prefetch)
{
    size_t kept = 0;
    PV_EACH (extent, &prefetch->extents)
        if (extent->idle++ < IDLE_LIMIT)
            prefetch->extents.items[kept++] = *extent;
    prefetch->extents.count = kept;
}

/* A gap is less than a page, so bridging one never touches a page that was not asked for. */
static size_t plan(struct pv_snapshot *snapshot)
{
    size_t total = 0;
    struct pv_piece *last = NULL;
    snapshot->pieces.count = 0;
    PV_RESERVE(&snapshot->pieces, snapshot->prefetch->extents.count);
    PV_EACH (extent, &snapshot->prefetch->extents) {
        pv_address start = extent->page + extent->start;
        if (!last || start - (last->address + last->size) > GAP_LIMIT) {
            last = &snapshot->pieces.items[snapshot->pieces.count++];
            *last = (struct pv_piece){.address = start};
        }
        size_t size = extent->page + extent->end - last->address;
        total += size - last->size;
        last->size = size;
    }
    return total;
}

void pv_snapshot_take(struct pv_snapshot *snapshot, struct pv_process *process,
                      struct pv_prefetch_set *prefetch)
{
    snapshot->process = process;
    snapshot->prefetch = prefetch;
    snapshot->late_reads = 0;
    memset(snapshot->fetched, 0, sizeof(snapshot->fetched));
    forget_idle(prefetch);

    size_t total = plan(snapshot);
    uint8_t *room = PV_RESERVE(&snapshot->bytes, total);
    PV_EACH (piece, &snapshot->pieces) {
        piece->out = room;
        room += piece->size;
    }
    pv_memory_read_pieces(process, snapshot->pieces.items, snapshot->pieces.count);
}

const void *pv_snapshot_peek(const struct pv_snapshot *snapshot, pv_address address, size_t size)
{
    size_t low = PV_COUNT_UP_TO(&snapshot->pieces, address, address);
    if (low == 0)
        return NULL;
    const struct pv_piece *piece = &snapshot->pieces.items[low - 1];
    uint64_t offset = address - piece->address;
    if (offset > piece->copied || size > piece->copied - offset)
        return NULL;
    return (const uint8_t *)piece->out + offset;
}

/* Neighbours of what is wanted now tend to be wanted next, so the whole page is read. */
static const uint8_t *fetch(struct pv_snapshot *snapshot, pv_address address)
{
    pv_address page = page_of(address);
    size_t slot = page / PV_PAGE_SIZE % PV_SNAPSHOT_FETCHED_PAGES;
    if (!snapshot->fetched_bytes)
        snapshot->fetched_bytes = pv_alloc(PV_SNAPSHOT_FETCHED_PAGES, PV_PAGE_SIZE);
    uint8_t *bytes = snapshot->fetched_bytes + slot * PV_PAGE_SIZE;
    snapshot->late_reads++;
    if (snapshot->fetched[slot] != page)
        snapshot->fetched[slot] =
            pv_memory_read(snapshot->process, page, bytes, PV_PAGE_SIZE) ? page : 0;
    return snapshot->fetched[slot] ? bytes + (address - page) : NULL;
}

static inline bool read_range(struct pv_snapshot *snapshot, pv_address address, void *out,
                              size_t size, uint16_t idle)
{
    uint8_t *next = out;
    for (size_t part; size; address += part, next += part, size -= part) {
        part = first_part(address, size);
        const void *bytes = pv_snapshot_peek(snapshot, address, part);
        if (!bytes)
            bytes = fetch(snapshot, address);
        if (!bytes)
            return false;
        memcpy(next, bytes, part);
        add_within_page(snapshot->prefetch, address, part, idle);
    }
    return true;
}

bool pv_snapshot_read(struct pv_snapshot *snapshot, pv_address address, void *out, size_t size)
{
    return read_range(snapshot, address, out, size, 0);
}

bool pv_snapshot_read_briefly(struct pv_snapshot *snapshot, pv_address address, void *out,
                              size_t size)
{
    return read_range(snapshot, address, out, size, IDLE_LIMIT - BRIEF_LIMIT);
}

void pv_snapshot_release(struct pv_snapshot *snapshot)
{
    free(snapshot->pieces.items);
    free(snapshot->bytes.items);
    free(snapshot->fetched_bytes);
    *snapshot = (struct pv_snapshot){0};
}
