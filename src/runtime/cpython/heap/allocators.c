#include "runtime/cpython/heap/allocators.h"

/* obmalloc.c's, which no header had before 3.12. */
struct pool_header {
    uint32_t used, padding;
    pv_address free_block, next_pool, previous_pool;
    uint32_t arena, size_class, next_offset, last_offset;
};

enum {
    CLASS_STEP = 16,
    SIZE_CLASSES = PV_PYMALLOC_LARGEST_BLOCK / CLASS_STEP,
    SMALL_POOL = 4 << 10, /* before 3.10, or without the radix tree */
    LARGE_POOL = 16 << 10,
    POOLS_IN_ARENA = 64,
    DELAY_FLAGS = 3, /* in mimalloc's list of the blocks that other threads have freed */
};

/* Equal blocks side by side. */
struct blocks {
    pv_address first;
    uint64_t size, count;
};

/* Each free block starts with a pointer to the next, and the last with NULL. Returns how many there
 * are, or more than there can be if the list ends in another way. */
static uint64_t mark_free(struct pv_object_reader *reader, struct blocks blocks, pv_address next)
{
    uint64_t count = 0;
    for (; (next - blocks.first) % blocks.size == 0; next = pv_object_word(reader, next), count++) {
        uint64_t index = (next - blocks.first) / blocks.size;
        if (index >= blocks.count || reader->is_free.items[index])
            break;
        reader->is_free.items[index] = true;
    }
    return next ? blocks.count + 1 : count;
}

static void mark_all_used(struct pv_object_reader *reader, struct blocks blocks)
{
    memset(PV_RESERVE(&reader->is_free, blocks.count), 0, blocks.count);
}

static void list_used(struct pv_object_reader *reader, struct blocks blocks,
                      struct pv_heap_span *span)
{
    for (uint64_t i = 0; i < blocks.count; i++)
        if (!reader->is_free.items[i])
            PV_PUSH(&span->used, (struct pv_block){blocks.first + i * blocks.size, blocks.size});
}

static bool scan_pool(struct pv_object_reader *reader, pv_address start, pv_address end,
                      struct pv_heap_span *span)
{
    struct pool_header pool;
    if (pv_passive_read(reader->base.memory, start, &pool, sizeof(pool)) != sizeof(pool) ||
        pool.size_class >= SIZE_CLASSES || pool.next_offset < sizeof(pool))
        return false;
    uint64_t size = (pool.size_class + 1) * CLASS_STEP, pool_size = pool.last_offset + size;
    uint64_t carved = pool.next_offset - sizeof(pool);
    if ((pool_size != SMALL_POOL && pool_size != LARGE_POOL) || start % pool_size ||
        pool_size > end - start || pool.next_offset > pool_size || carved % size)
        return false;
    reader->base.has_small_blocks = true;
    span->end = start + pool_size;
    span->has_objects = true;
    /* With huge pages, the pools that have yet to be used are resident too. */
    if (reader->arena != pool.arena + UINT64_C(1))
        span->reach = start + POOLS_IN_ARENA * pool_size;
    reader->arena = pool.arena + UINT64_C(1);
    if (!pool.used)
        return true;
    /* A list that has changed may lead on through live objects, by the collector's links. Then only
     * their reference counts tell which are free. */
    struct blocks blocks = {start + sizeof(pool), size, carved / size};
    mark_all_used(reader, blocks);
    if (mark_free(reader, blocks, pool.free_block) + pool.used != blocks.count)
        mark_all_used(reader, blocks);
    list_used(reader, blocks, span);
    return true;
}

/* The first slices of a segment hold its header, and are described as a page. */
static bool enter_segment(struct pv_object_reader *reader, pv_address start, pv_address end)
{
    const __typeof__(reader->object_layout.mimalloc) *layout = &reader->object_layout.mimalloc;
    if (!layout->segment_size || start % layout->segment_size)
        return false;
    uint64_t size = pv_object_word(reader, start + layout->size);
    uint64_t slices = pv_object_word(reader, start + layout->slice_count);
    if (!size || size > end - start || size % layout->slice_size ||
        size / layout->slice_size != slices ||
        pv_object_word(reader, start + layout->entry_count) !=
            PV_MIN(slices, layout->segment_size / layout->slice_size))
        return false;
    /* Other segments may since have been made within a huge one that was freed. */
    if (!pv_object_word(reader, start + layout->used_pages))
        size = PV_MIN(size, layout->segment_size);
    reader->segment = start;
    reader->segment_end = start + size;
    reader->base.has_small_blocks = reader->base.has_large_blocks = true;
    return true;
}

/* As _mi_segment_page_start_from_slice() has it. */
static uint64_t offset_of_first_block(uint64_t size)
{
    return size <= 64 ? 3 * size : size <= 512 ? size : 0;
}

static void scan_page(struct pv_object_reader *reader, pv_address start, struct pv_heap_span *span)
{
    const __typeof__(reader->object_layout.mimalloc) *layout = &reader->object_layout.mimalloc;
    uint64_t index = (start - reader->segment) / layout->slice_size;
    pv_address page = reader->segment + layout->slices + index * layout->page_size;
    uint64_t room = (uint32_t)pv_object_word(reader, page) * (uint64_t)layout->slice_size;
    if (start - reader->segment >= layout->segment_size) {
        span->end = reader->segment_end;
        return;
    }
    span->is_unclear = !room;
    span->end = start + PV_MIN(room ?: layout->slice_size, reader->segment_end - start);
    uint64_t size = (uint32_t)pv_object_word(reader, page + layout->block_size);
    if (index == 0 || !room || size < PV_WORD ||
        !pv_object_word(reader, reader->segment + layout->used_pages))
        return;
    struct blocks blocks = {start + offset_of_first_block(size), size,
                            (uint16_t)pv_object_word(reader, page + layout->capacity)};
    if (room > layout->segment_size)
        blocks.size = span->end - blocks.first; /* which may not fit into the field */
    blocks.count = PV_MIN(blocks.count, (span->end - blocks.first) / blocks.size);
    const pv_address free_lists[] = {
        pv_object_word(reader, page + layout->free),
        pv_object_word(reader, page + layout->local_free),
        pv_object_word(reader, page + layout->thread_free) & ~(pv_address)DELAY_FLAGS,
    };
    mark_all_used(reader, blocks);
    for (size_t i = 0; i < PV_COUNT(free_lists); i++)
        mark_free(reader, blocks, free_lists[i]);
    list_used(reader, blocks, span);
    span->has_objects =
        !layout->tag || (pv_object_word(reader, page + layout->tag) & layout->tag_mask);
}

bool pv_python_scan_allocators(struct pv_heap_reader *base, pv_address start, pv_address end,
                               struct pv_heap_span *span)
{
    struct pv_object_reader *reader = pv_object_reader_of(base);
    if (start >= reader->segment_end && !enter_segment(reader, start, end))
        return scan_pool(reader, start, end, span);
    scan_page(reader, start, span);
    span->continues = span->end < reader->segment_end;
    return true;
}
