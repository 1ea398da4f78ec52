#include "heap/glibc.h"

enum {
    WORD = 8,
    ALIGNMENT = 16,
    HEADER_SIZE = 16, /* the size of the chunk before, if that is free, and then its own */
    LEAST_CHUNK = 32,
    PREVIOUS_IN_USE = 1,
    IS_MMAPPED = 2,
    FLAGS = 7,

    HEAP_ALIGNMENT = 64 << 20, /* of a heap of any arena but the main one */
    LARGEST_HEAP_HEADER = 48,
    LEAST_ARENA_SIZE = 2048,
    LARGEST_ARENA_SIZE = 2304,

    /* In struct malloc_state the fast bins are followed by two pointers, the other bins, a bitmap
     * of those, and a pointer to the next arena. The last bin is never used. */
    FAST_BINS = 10,
    FAST_BINS_OFFSET = 16,
    FAST_BINS_TO_LAST_BIN = (FAST_BINS + 2 + 2 * 126) * WORD,
    FAST_BINS_TO_NEXT = FAST_BINS_TO_LAST_BIN + 4 * WORD,

    ARENA_LIMIT = 4096,
    FAST_CHUNK_LIMIT = 1 << 26,
    DATA_LIMIT = 1 << 20,
    PROOF = 6, /* chunks in a row that make it a heap */
    STEP_CHUNKS = 256,
};

static uint64_t word_at(const struct pv_glibc_malloc *glibc, pv_address address)
{
    return pv_passive_word(glibc->memory, address);
}

static uint64_t size_of(const struct pv_glibc_malloc *glibc, pv_address chunk)
{
    return word_at(glibc, chunk + WORD) & ~(uint64_t)FLAGS;
}

static bool is_chunk_of_size(struct pv_glibc_malloc *glibc, pv_address chunk, uint64_t size)
{
    return chunk && chunk % ALIGNMENT == 0 && pv_passive_is_resident(glibc->memory, chunk) &&
           size_of(glibc, chunk) == size;
}

/* From release 2.32 each link is XORed with the number of its own page. */
static void read_fast_bin(struct pv_glibc_malloc *glibc, pv_address chunk, uint64_t size)
{
    while (glibc->fast_chunks.count < FAST_CHUNK_LIMIT && is_chunk_of_size(glibc, chunk, size) &&
           pv_address_set_add(&glibc->fast_chunks, chunk)) {
        pv_address link = chunk + HEADER_SIZE, stored = word_at(glibc, link);
        pv_address revealed = stored ^ link / PV_PAGE_SIZE;
        chunk = !revealed || is_chunk_of_size(glibc, revealed, size) ? revealed : stored;
    }
}

/* Both links of an empty bin point just before it. */
static pv_address find_last_bin(struct pv_glibc_malloc *glibc, struct pv_segment data)
{
    pv_address last = 0, end = data.start + PV_MIN(data.end - data.start, (uint64_t)DATA_LIMIT);
    for (pv_address bin = data.start - data.start % WORD; bin < end; bin += WORD)
        if (pv_passive_is_resident(glibc->memory, bin) &&
            word_at(glibc, bin) == bin - HEADER_SIZE &&
            word_at(glibc, bin + WORD) == bin - HEADER_SIZE)
            last = bin;
    return last;
}

void pv_glibc_malloc_read_bins(struct pv_glibc_malloc *glibc, const struct pv_image *library)
{
    pv_address last_bin = 0;
    for (size_t i = 0; i < library->data_count && !last_bin; i++)
        last_bin = find_last_bin(glibc, library->data[i]);
    pv_address first = last_bin - FAST_BINS_TO_LAST_BIN, bins = first;
    for (int count = 0; last_bin && count < ARENA_LIMIT; count++) {
        for (uint64_t i = 0; i < FAST_BINS; i++)
            read_fast_bin(glibc, word_at(glibc, bins + i * WORD), LEAST_CHUNK + i * ALIGNMENT);
        bins = word_at(glibc, bins + FAST_BINS_TO_NEXT) + FAST_BINS_OFFSET;
        if (bins == first || bins % HEAP_ALIGNMENT > LARGEST_HEAP_HEADER + FAST_BINS_OFFSET)
            break;
    }
}

enum chunk_state {
    CHUNK_DAMAGED,
    CHUNK_USED,
    CHUNK_FREE,
    CHUNK_LAST, /* the free top of its heap, or the fence that ends it */
};

static bool is_size_word(uint64_t word)
{
    return !(word & (IS_MMAPPED | WORD)) && word >> 47 == 0;
}

/* The next chunk's header says whether this one is in use. A heap ends at the end of a page. */
static enum chunk_state examine(const struct pv_glibc_malloc *glibc, pv_address chunk,
                                pv_address end, pv_address *next)
{
    uint64_t word = word_at(glibc, chunk + WORD), size = word & ~(uint64_t)FLAGS;
    if (!is_size_word(word))
        return CHUNK_DAMAGED;
    if (size < LEAST_CHUNK) {
        *next = (chunk | (PV_PAGE_SIZE - 1)) + 1;
        return word && *next - chunk <= LEAST_CHUNK ? CHUNK_LAST : CHUNK_DAMAGED;
    }
    *next = chunk + size;
    if (*next < end) {
        uint64_t following = word_at(glibc, *next + WORD);
        if (is_size_word(following) && (following & PREVIOUS_IN_USE))
            return CHUNK_USED;
        if (is_size_word(following) && word_at(glibc, *next) == size)
            return CHUNK_FREE;
    }
    return *next % PV_PAGE_SIZE ? CHUNK_DAMAGED : CHUNK_LAST;
}

static bool starts_chain(const struct pv_glibc_malloc *glibc, pv_address chunk, pv_address end)
{
    if (!(word_at(glibc, chunk + WORD) & PREVIOUS_IN_USE))
        return false;
    for (int i = 0; i < PROOF; i++) {
        enum chunk_state state = examine(glibc, chunk, end, &chunk);
        if (state == CHUNK_DAMAGED || state == CHUNK_LAST)
            return state == CHUNK_LAST && chunk == end;
    }
    return true;
}

/* To the end of one page at most. */
static void search(struct pv_glibc_malloc *glibc, pv_address chunk, struct pv_heap_span *span)
{
    span->is_unclear = chunk >= glibc->header_end;
    span->end = PV_MIN((chunk | (PV_PAGE_SIZE - 1)) + 1, glibc->heap_end);
    if (!pv_passive_is_resident(glibc->memory, chunk))
        return;
    for (; chunk < span->end && glibc->is_lost; chunk += ALIGNMENT) {
        if (starts_chain(glibc, chunk, glibc->heap_end)) {
            span->end = chunk;
            glibc->is_lost = false;
        }
    }
}

static void walk(struct pv_glibc_malloc *glibc, pv_address chunk, struct pv_heap_span *span)
{
    for (int i = 0; i < STEP_CHUNKS && chunk < glibc->heap_end; i++) {
        pv_address next;
        enum chunk_state state = examine(glibc, chunk, glibc->heap_end, &next);
        if (state == CHUNK_DAMAGED) {
            /* It is passed, or a chain that was found and then changed could be found for ever. */
            glibc->is_lost = true;
            chunk += ALIGNMENT;
            break;
        }
        if (state == CHUNK_LAST)
            next = glibc->heap_end = PV_MIN(next, glibc->heap_end);
        if (state == CHUNK_USED && !pv_address_set_has(&glibc->fast_chunks, chunk))
            PV_PUSH(&span->used, (struct pv_block){chunk + HEADER_SIZE, next - chunk});
        chunk = next;
    }
    span->end = chunk;
}

/* Its header has its arena, the heap before it, its size, and how much of it is accessible. The
 * first heap of an arena holds that too. */
static bool enter_other_heap(struct pv_glibc_malloc *glibc, pv_address start, pv_address end)
{
    pv_address arena = word_at(glibc, start);
    uint64_t size = word_at(glibc, start + 2 * WORD), accessible = word_at(glibc, start + 3 * WORD);
    if (start % HEAP_ALIGNMENT || arena % HEAP_ALIGNMENT < 4 * WORD ||
        arena % HEAP_ALIGNMENT > LARGEST_HEAP_HEADER || !size || size % PV_PAGE_SIZE ||
        size > accessible || accessible > HEAP_ALIGNMENT)
        return false;
    glibc->heap_end = start + PV_MIN(size, end - start);
    glibc->header_end = start + LARGEST_ARENA_SIZE;
    return glibc->is_lost = true;
}

/* In a static executable, the main heap starts with other data. */
static bool enter_main_heap(struct pv_glibc_malloc *glibc, pv_address start, pv_address end)
{
    const struct pv_mapping *mapping = pv_mappings_find(&glibc->memory->mappings, start);
    glibc->is_lost = word_at(glibc, start) || !starts_chain(glibc, start, end);
    if (glibc->is_lost && !(mapping && mapping->start == start && glibc->owns_break &&
                            strcmp(mapping->path, "[heap]") == 0))
        return false;
    glibc->heap_end = end;
    glibc->header_end = start + PV_PAGE_SIZE;
    return true;
}

static bool scan_mapped_chunk(struct pv_glibc_malloc *glibc, pv_address start, pv_address end,
                              struct pv_heap_span *span)
{
    uint64_t size = word_at(glibc, start + WORD) ^ IS_MMAPPED;
    if (word_at(glibc, start) || !size || size % PV_PAGE_SIZE || size > end - start)
        return false;
    span->end = start + size;
    PV_PUSH(&span->used, (struct pv_block){start + HEADER_SIZE, size - HEADER_SIZE});
    return true;
}

bool pv_glibc_malloc_scan(struct pv_glibc_malloc *glibc, pv_address start, pv_address end,
                          struct pv_heap_span *span)
{
    span->has_objects = true;
    if (start >= glibc->heap_end) {
        if (scan_mapped_chunk(glibc, start, end, span))
            return true;
        if (enter_other_heap(glibc, start, end)) {
            bool has_arena = word_at(glibc, start) - start < HEAP_ALIGNMENT;
            span->end = start + (has_arena ? LEAST_ARENA_SIZE : 4 * WORD);
            return span->continues = true;
        }
        if (!enter_main_heap(glibc, start, end))
            return false;
    }
    (glibc->is_lost ? search : walk)(glibc, start, span);
    span->continues = span->end < glibc->heap_end;
    return true;
}

void pv_glibc_malloc_release(struct pv_glibc_malloc *glibc)
{
    pv_address_set_release(&glibc->fast_chunks);
}
