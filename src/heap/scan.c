#include "heap/scan.h"

#include "base/alloc.h"
#include "target/core/core.h"

enum {
    LARGEST_GUARD = 64 << 10,
    LARGEST_HEAD = 64,
};

bool pv_heap_is_anonymous(const struct pv_mapping *mapping)
{
    static const char *const names[] = {"[heap]", "[stack", "[anon:"};
    for (size_t i = 0; i < PV_COUNT(names); i++)
        if (pv_after_prefix(mapping->path, names[i]))
            return true;
    return !mapping->inode && !*mapping->path;
}

/* A program's .bss holds no allocator's memory, but static objects. */
static pv_address skip_images(const struct pv_images *images, pv_address start)
{
    PV_EACH (image, &images->list)
        if (start >= image->first->start && start < image->end)
            return ((image->end - 1) | (PV_PAGE_SIZE - 1)) + 1;
    return start;
}

/* madvise() splits a mapping, even within one block, so those that touch are joined. */
static void list_ranges(struct pv_heap_scan *scan)
{
    struct pv_passive *memory = scan->process->memory;
    const struct pv_core *core = memory->process->core;
    PV_EACH (mapping, &memory->mappings.list) {
        struct pv_segment range = {skip_images(&scan->process->images, mapping->start),
                                   PV_MIN(mapping->end, (pv_address)INT64_MAX)};
        const struct pv_core_segment *saved =
            core ? pv_core_file_segment(&core->file, mapping->start) : NULL;
        if (saved)
            range.end = PV_MIN(range.end, saved->start + PV_MIN(saved->saved, core->file.size));
        range.end -= range.end % PV_PAGE_SIZE;
        if (!pv_heap_is_anonymous(mapping) || !mapping->writable || range.start % PV_PAGE_SIZE)
            continue;
        scan->static_data +=
            pv_passive_resident(memory, mapping->start, PV_MIN(range.start, range.end));
        if (range.start >= range.end)
            continue;
        scan->countable += range.end - range.start;
        struct pv_segment *last =
            scan->ranges.count ? &scan->ranges.items[scan->ranges.count - 1] : NULL;
        if (last && last->end == range.start)
            last->end = range.end;
        else
            PV_PUSH(&scan->ranges, range);
    }
}

static bool is_glibc(const struct pv_image *image)
{
    return pv_image_dynamic_symbol(image, "gnu_get_libc_version") != 0;
}

/* Some loaders export a minimal malloc(), but not the rest of its family. */
static void find_malloc(struct pv_heap_scan *scan)
{
    const struct pv_image *glibc = NULL;
    PV_EACH (image, &scan->process->images.list) {
        const char *name = pv_base_name(image->first->path);
        if (is_glibc(image))
            glibc = image;
        else if (pv_image_dynamic_symbol(image, "malloc") &&
                 pv_image_dynamic_symbol(image, "malloc_usable_size"))
            scan->other_allocator = name;
    }
    if (glibc)
        pv_glibc_malloc_read_bins(&scan->glibc, glibc);
    else if (!scan->other_allocator)
        scan->other_allocator = "an unknown malloc";
    scan->glibc.owns_break = !scan->other_allocator;
}

void pv_heap_scan_begin(struct pv_heap_scan *scan, struct pv_heap_process *process)
{
    *scan = (struct pv_heap_scan){.process = process, .glibc.memory = process->memory};
    list_ranges(scan);
    find_malloc(scan);
}

static void tally(struct pv_heap_scan *scan, uint32_t type, int64_t count, uint64_t bytes)
{
    while (scan->types.count <= type)
        PV_PUSH(&scan->types, (struct pv_type_tally){0});
    struct pv_type_tally *sum = &scan->types.items[type];
    sum->count += count;
    if (__builtin_add_overflow(sum->bytes, count * (int64_t)bytes, &sum->bytes))
        sum->bytes = INT64_MAX;
}

/* A buffer that lies in no mapping is of an object that was being changed. */
static uint64_t count_resident(struct pv_heap_scan *scan, struct pv_block block)
{
    size_t count = PV_COUNT_UP_TO(&scan->ranges, start, block.start);
    pv_address end = count ? scan->ranges.items[count - 1].end : 0;
    if (block.start >= end || block.size > end - block.start || block.size > scan->countable)
        return 0;
    scan->countable -= block.size;
    return pv_passive_resident(scan->process->memory, block.start, block.start + block.size);
}

static void add_object(struct pv_heap_scan *scan, const struct pv_heap_object *object)
{
    tally(scan, object->type, 1, object->size);
    if (object->extra_size)
        tally(scan, object->extra_type, 1, object->extra_size);
    if (object->inner_size)
        tally(scan, object->inner_type, -1, object->inner_size);
    scan->object_count++;
    if (scan->objects)
        pv_address_set_add(scan->objects, object->address);

    struct pv_block buffer = object->buffer;
    if (!buffer.size)
        return;
    uint64_t resident =
        buffer.start && buffer.size > PV_PAGE_SIZE ? count_resident(scan, buffer) : buffer.size;
    if (object->is_buffer_malloced)
        scan->malloced_objects += resident;
    else if (buffer.size > scan->process->reader->small_block)
        scan->large_buffers += resident;
    else
        scan->small_buffers += resident;
}

static void take_span(struct pv_heap_scan *scan, enum pv_scanned_allocator allocator)
{
    struct pv_heap_process *process = scan->process;
    const struct pv_heap_span *span = &scan->span;
    bool is_malloc = allocator == PV_SCANNED_GLIBC;
    bool has_objects = span->has_objects && (!is_malloc || process->reader->uses_malloc);
    uint64_t resident = pv_passive_resident(process->memory, scan->next, span->end), used = 0;
    bool is_whole = resident == span->end - scan->next;
    PV_EACH (block, &span->used) {
        uint64_t size = is_whole ? block->size
                                 : pv_passive_resident(process->memory, block->start,
                                                       block->start + block->size);
        used += size;
        struct pv_heap_object object;
        if (has_objects && process->part->find(process->reader, *block, &object)) {
            add_object(scan, &object);
            scan->malloced_objects += is_malloc ? size : 0;
        }
    }
    used = PV_MIN(used, resident);
    scan->parts[is_malloc ? PV_MEMORY_MALLOC_USED : PV_MEMORY_OBJECTS] += used;
    if (span->is_unclear)
        scan->unclear_bytes += resident;
    else
        scan->parts[is_malloc ? PV_MEMORY_MALLOC_FREE : PV_MEMORY_ALLOCATOR_FREE] +=
            resident - used;
    scan->resident += resident;
    scan->reach = PV_MAX(scan->reach, span->reach);
    scan->allocator = span->continues ? allocator : PV_SCANNED_NONE;
    scan->next = span->end;
}

static bool ask(struct pv_heap_scan *scan, enum pv_scanned_allocator allocator, pv_address end)
{
    struct pv_heap_process *process = scan->process;
    struct pv_heap_span *span = &scan->span;
    if (scan->allocator != PV_SCANNED_NONE && scan->allocator != allocator)
        return false;
    span->used.count = 0;
    *span = (struct pv_heap_span){.used = span->used};
    if (allocator == PV_SCANNED_GLIBC
            ? !pv_glibc_malloc_scan(&scan->glibc, scan->next, end, span)
            : !process->part->scan(process->reader, scan->next, end, span))
        return false;
    take_span(scan, allocator);
    return true;
}

/* A thread's stack lies just above its guard. */
static bool is_stack(const struct pv_passive *memory, pv_address address)
{
    const struct pv_mapping *mapping = pv_mappings_find(&memory->mappings, address);
    if (!mapping)
        return false;
    pv_address first = memory->process->stack_start;
    if (first >= mapping->start && first < mapping->end)
        return true;
    const struct pv_mapping *guard = mapping > memory->mappings.list.items ? mapping - 1 : NULL;
    return guard && guard->end == mapping->start && !guard->readable && !guard->inode &&
           guard->end - guard->start <= LARGEST_GUARD &&
           mapping->end - mapping->start >= LARGEST_GUARD;
}

/* Only an object's first fields are passed over, as it may be a stale copy that others overlap. */
static void search_page(struct pv_heap_scan *scan, pv_address end)
{
    struct pv_heap_process *process = scan->process;
    pv_address address = PV_MAX(scan->next, scan->searched);
    while (address < scan->next + PV_PAGE_SIZE) {
        struct pv_heap_object object;
        uint64_t size = 1;
        if (process->part->read(process->reader, (struct pv_block){address, end - address}, false,
                                &object)) {
            add_object(scan, &object);
            size = PV_MAX(PV_MIN(object.extent, (uint64_t)LARGEST_HEAD), size);
            scan->malloced_objects +=
                count_resident(scan, (struct pv_block){address, object.extent});
        }
        address += (size + PV_ADDRESS_SET_ALIGNMENT - 1) & -(uint64_t)PV_ADDRESS_SET_ALIGNMENT;
    }
    scan->searched = address;
}

static void take_other_page(struct pv_heap_scan *scan, pv_address end)
{
    enum pv_memory_part part = PV_MEMORY_UNEXPLAINED;
    if (is_stack(scan->process->memory, scan->next))
        part = PV_MEMORY_STACKS;
    else if (scan->other_allocator)
        part = PV_MEMORY_OTHER_ALLOCATOR;
    else if (scan->next < scan->reach)
        part = PV_MEMORY_ALLOCATOR_FREE;
    if (part == PV_MEMORY_OTHER_ALLOCATOR && scan->process->reader->uses_malloc)
        search_page(scan, end);
    scan->parts[part] += PV_PAGE_SIZE;
    scan->resident += PV_PAGE_SIZE;
    scan->next += PV_PAGE_SIZE;
}

bool pv_heap_scan_step(struct pv_heap_scan *scan)
{
    while (scan->range < scan->ranges.count && scan->next >= scan->ranges.items[scan->range].end) {
        scan->range++;
        scan->allocator = PV_SCANNED_NONE;
        scan->reach = 0;
    }
    if (scan->range == scan->ranges.count || scan->process->memory->has_ended)
        return false;
    struct pv_segment range = scan->ranges.items[scan->range];
    scan->next = PV_MAX(scan->next, range.start);
    if (scan->allocator == PV_SCANNED_NONE) {
        pv_address page = scan->next = (scan->next + PV_PAGE_SIZE - 1) & -PV_PAGE_SIZE;
        scan->next = pv_passive_skip_absent(scan->process->memory, page);
        if (scan->next != page || page >= range.end)
            return true;
    }
    if (!ask(scan, PV_SCANNED_RUNTIME, range.end) && !ask(scan, PV_SCANNED_GLIBC, range.end))
        take_other_page(scan, range.end);
    return true;
}

void pv_heap_scan_list_types(const struct pv_heap_scan *scan, struct pv_heap_types *types)
{
    PV_EACH (sum, &scan->types) {
        if (sum->count <= 0 || sum->bytes <= 0)
            continue;
        const char *name =
            pv_heap_labels_string(&scan->process->labels, (uint32_t)(sum - scan->types.items));
        PV_PUSH(&types->list,
                (struct pv_heap_type){pv_strdup(name), (uint64_t)sum->count, (uint64_t)sum->bytes});
        types->bytes += (uint64_t)sum->bytes;
    }
    types->count = scan->object_count;
    pv_heap_types_settle(types);
}

void pv_heap_scan_release(struct pv_heap_scan *scan)
{
    PV_ARRAY_RELEASE(&scan->types);
    PV_ARRAY_RELEASE(&scan->ranges);
    PV_ARRAY_RELEASE(&scan->span.used);
    pv_glibc_malloc_release(&scan->glibc);
}
