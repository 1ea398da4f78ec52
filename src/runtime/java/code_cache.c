#include "runtime/java/code_cache.h"

#include "base/clock.h"

enum {
    WORD = 8,
    FREE_SEGMENT = 0xff,
    HOP_LIMIT = 4096,
    SHIFT_LIMIT = 16,
    CHECKS_A_READ = 64,
};

/* HotSpot's own limit. */
#define CODE_HEAP_SIZE_LIMIT (UINT64_C(2) << 30)

/* In place of the time of its last check. */
#define AWAITS_CHECK INT64_MAX

static bool add_heap(struct pv_java_code_cache *cache, pv_address address)
{
    const struct pv_java_vm *vm = cache->methods->vm;
    const struct pv_java_layout *layout = &vm->layout;
    struct pv_java_code_heap *heap = &cache->heaps[cache->heap_count++];
    *heap = (struct pv_java_code_heap){
        pv_java_pointer(vm, address + layout->code_heap_memory, layout->space_start),
        pv_java_pointer(vm, address + layout->code_heap_memory, layout->space_end),
        pv_java_pointer(vm, address + layout->code_heap_map, layout->space_start),
        (unsigned)pv_java_field(vm, address, layout->code_heap_shift, 4),
    };
    return heap->start && heap->end - heap->start <= CODE_HEAP_SIZE_LIMIT &&
           heap->shift <= SHIFT_LIMIT;
}

bool pv_java_code_cache_init(struct pv_java_code_cache *cache, struct pv_java_methods *methods)
{
    const struct pv_java_vm *vm = methods->vm;
    const struct pv_java_layout *layout = &vm->layout;
    *cache = (struct pv_java_code_cache){.methods = methods};
    if (pv_java_has(layout->code_heap))
        return add_heap(cache, pv_java_pointer(vm, 0, layout->code_heap));
    pv_address list = pv_java_pointer(vm, 0, layout->code_heaps);
    pv_address heaps = pv_java_pointer(vm, list, layout->list_data);
    uint64_t count = pv_java_field(vm, list, layout->list_length, 4);
    for (size_t i = 0; i < count; i++)
        if (i == PV_JAVA_CODE_HEAP_LIMIT || !add_heap(cache, pv_java_pointer(vm, heaps, i * WORD)))
            return false;
    return count > 0;
}

static const struct pv_java_code_heap *heap_of(const struct pv_java_code_cache *cache,
                                               pv_address address)
{
    for (size_t i = 0; i < cache->heap_count; i++)
        if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
            return &cache->heaps[i];
    return NULL;
}

bool pv_java_code_cache_holds(const struct pv_java_code_cache *cache, pv_address address)
{
    return heap_of(cache, address) != NULL;
}

/* 0 if it is in none. */
static pv_address find_block(struct pv_process *process, const struct pv_java_code_heap *heap,
                             pv_address address)
{
    uint64_t segment = (address - heap->start) >> heap->shift;
    for (int hop = 0; hop < HOP_LIMIT; hop++) {
        uint8_t back;
        if (!PV_MEMORY_GET(process, heap->map + segment, &back) || back == FREE_SEGMENT ||
            back > segment)
            break;
        if (!back)
            return heap->start + (segment << heap->shift);
        segment -= back;
    }
    return 0;
}

static struct pv_java_blob *known_at(const struct pv_java_code_cache *cache, pv_address address)
{
    size_t count = PV_COUNT_UP_TO(&cache->known, start, address);
    struct pv_java_blob *blob = count ? cache->known.items[count - 1].blob : NULL;
    return blob && address < blob->end ? blob : NULL;
}

/* Drops those that overlap the range. Returns the index at which they were. */
static size_t drop_range(struct pv_java_code_cache *cache, pv_address start, pv_address end)
{
    struct pv_java_known_blob *known = cache->known.items;
    size_t last = PV_COUNT_UP_TO(&cache->known, start, end - 1), first = last;
    for (; first && known[first - 1].blob->end > start; first--)
        PV_PUSH(&cache->dropped, known[first - 1].blob);
    if (first < last)
        memmove(known + first, known + last, (cache->known.count - last) * sizeof(*known));
    cache->known.count -= last - first;
    return first;
}

static void remember(struct pv_java_code_cache *cache, struct pv_java_blob *blob)
{
    size_t index = drop_range(cache, blob->start, blob->end);
    struct pv_java_known_blob *known = PV_RESERVE(&cache->known, cache->known.count + 1);
    memmove(known + index + 1, known + index, (cache->known.count++ - index) * sizeof(*known));
    known[index] = (struct pv_java_known_blob){blob->start, blob};
    cache->size += pv_java_blob_size(blob);
}

/* Drops those that have gone, and returns whether there were none. */
static bool check(struct pv_java_code_cache *cache, struct pv_java_blob *const *blobs, size_t count)
{
    const struct pv_java_vm *vm = cache->methods->vm;
    uint8_t headers[CHECKS_A_READ][PV_JAVA_HEADER_LIMIT];
    struct pv_piece pieces[CHECKS_A_READ];
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct pv_piece){blobs[i]->start, pv_java_blob_header_size(vm), headers[i], 0};
    int64_t now = pv_clock_now();
    pv_memory_read_pieces(vm->process, pieces, count);
    bool are_there = true;
    for (size_t i = 0; i < count; i++) {
        struct pv_java_blob *blob = blobs[i];
        blob->checked_at = now;
        if (blob->stamp == pv_java_blob_stamp(vm, pv_cursor_over(headers[i], pieces[i].copied),
                                              pv_java_blob_is_method(blob)))
            continue;
        are_there = false;
        if (known_at(cache, blob->start) == blob)
            drop_range(cache, blob->start, blob->end);
    }
    return are_there;
}

static void check_later(struct pv_java_code_cache *cache, struct pv_java_blob *blob)
{
    if (blob->checked_at != AWAITS_CHECK)
        PV_PUSH(&cache->unchecked, blob);
    blob->checked_at = AWAITS_CHECK;
}

struct pv_java_blob *pv_java_code_cache_find(struct pv_java_code_cache *cache, pv_address address,
                                             int64_t time)
{
    struct pv_java_blob *blob = known_at(cache, address);
    if (blob && blob->checked_at < time && !cache->checks_at_once)
        check_later(cache, blob);
    if (blob && (blob->checked_at >= time || check(cache, &blob, 1)))
        return blob;

    const struct pv_java_code_heap *heap = heap_of(cache, address);
    pv_address block = heap ? find_block(cache->methods->vm->process, heap, address) : 0;
    blob = block ? pv_java_blob_read(cache->methods, block, heap->shift) : NULL;
    if (!blob)
        return NULL;
    if (address >= blob->end || blob->end > heap->end) {
        pv_java_blob_free(blob);
        return NULL;
    }
    remember(cache, blob);
    check_later(cache, blob);
    return blob;
}

bool pv_java_code_cache_describe(struct pv_java_code_cache *cache, struct pv_java_blob *blob,
                                 struct pv_java_desc *desc, int64_t time)
{
    if (desc->place_count)
        return true;
    size_t size = pv_java_blob_size(blob);
    bool is_read = pv_java_blob_read_places(blob, cache->methods, desc, time);
    cache->size += pv_java_blob_size(blob) - size;
    check_later(cache, blob);
    return is_read;
}

static void free_dropped(struct pv_java_code_cache *cache)
{
    PV_EACH (blob, &cache->dropped) {
        cache->size -= pv_java_blob_size(*blob);
        pv_java_blob_free(*blob);
    }
    cache->dropped.count = cache->unchecked.count = 0;
}

bool pv_java_code_cache_confirm(struct pv_java_code_cache *cache)
{
    bool are_there = true;
    for (size_t done = 0; done < cache->unchecked.count; done += CHECKS_A_READ)
        are_there &= check(cache, cache->unchecked.items + done,
                           PV_MIN(cache->unchecked.count - done, (size_t)CHECKS_A_READ));
    free_dropped(cache);
    cache->checks_at_once = !are_there;
    return are_there;
}

void pv_java_code_cache_release(struct pv_java_code_cache *cache)
{
    drop_range(cache, 0, UINT64_MAX);
    free_dropped(cache);
    PV_ARRAY_RELEASE(&cache->known);
    PV_ARRAY_RELEASE(&cache->unchecked);
    PV_ARRAY_RELEASE(&cache->dropped);
}
