#include "runtime/cpython/heap/identify.h"

#include "runtime/cpython/heap/sizes.h"
#include "runtime/cpython/heap/tables.h"

enum {
    HEADER_STEP = 16,
    LARGEST_HEADER = 32,
    SHARED_COUNT_SHIFT = 2,
    FLAGS_SHIFT = 48,
    /* An immortal object's count is just below 2^32, and old extensions may raise it. */
    COUNT_BITS = 33,
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = 56,
    GC_FLAG_BITS = 2,
    GC_FLAGS = (1 << GC_FLAG_BITS) - 1,
    IS_COLLECTING = 2,
};

#define DEFERRED_COUNT (INT64_MAX / 8)

/* With -X dev or in a debug build, each allocator puts a size before a block, and then this, with
 * its own letter in the low byte. */
#define DEBUG_MARK UINT64_C(0xfdfdfdfdfdfdfd00)

/* A deferred count leaves out some references, but marks the object as alive. */
static bool read_free_threaded_count(struct pv_object_reader *reader, pv_address object,
                                     uint64_t *count)
{
    const struct pv_heap_layout *layout = &reader->heap_layout;
    int64_t local = (uint32_t)pv_object_word(reader, object + layout->any.local_count);
    int64_t shared =
        (int64_t)pv_object_word(reader, object + layout->any.shared_count) >> SHARED_COUNT_SHIFT;
    int64_t sum = local + shared - (shared > DEFERRED_COUNT / 2 ? DEFERRED_COUNT : 0);
    *count = (uint64_t)PV_MAX(sum, 0);
    return (local || shared) && !(*count >> COUNT_BITS);
}

/* A dead object has a count of 0, or in its place a pointer to the next on a free list. */
static bool read_count(struct pv_object_reader *reader, pv_address object, uint64_t *count)
{
    if (reader->heap_layout.any.local_count)
        return read_free_threaded_count(reader, object, count);
    *count = pv_object_word(reader, object);
    if (reader->object_layout.header.has_flags && *count >> FLAGS_SHIFT <= UINT8_MAX)
        *count &= (UINT64_C(1) << FLAGS_SHIFT) - 1;
    return *count && !(*count >> COUNT_BITS);
}

static bool points_to_object(struct pv_object_reader *reader, pv_address address)
{
    return pv_passive_is_resident(reader->base.memory, address) &&
           pv_python_is_type(reader, pv_object_word(reader, address + reader->layout.object.type));
}

static bool is_mapped(const struct pv_object_reader *reader, uint64_t count)
{
    return count >= LOWEST_ADDRESS && pv_mappings_find(&reader->base.memory->mappings, count);
}

/* An executable that is not position-independent lies so low, with its heap, that a pointer looks
 * like a count. Then the items of [None, int] would pass for an int. A container has the
 * collector's links to vouch for it. */
static bool count_is_pointer(struct pv_object_reader *reader, const struct pv_python_type *type,
                             uint64_t count)
{
    if (type->header_size || reader->heap_layout.any.local_count || !is_mapped(reader, count))
        return false;
    bool may_be_popular = type->shape == PV_SHAPE_STR || type->shape == PV_SHAPE_INT ||
                          type->shape == PV_SHAPE_FLOAT || type->shape == PV_SHAPE_BYTES ||
                          type->shape == PV_SHAPE_CODE;
    return !may_be_popular || points_to_object(reader, count);
}

static pv_address read_link(struct pv_object_reader *reader, pv_address address)
{
    return pv_object_word(reader, address) & ~(pv_address)GC_FLAGS;
}

static uint64_t distance(pv_address a, pv_address b)
{
    return a > b ? a - b : b - a;
}

/* The nearer neighbour is asked first, as it is more likely to be in the cache. */
static bool is_linked(struct pv_object_reader *reader, pv_address head, pv_address next,
                      pv_address previous)
{
    pv_address backs[] = {next + PV_WORD, previous};
    bool first = distance(previous, head) < distance(next, head);
    return read_link(reader, backs[first]) == head || read_link(reader, backs[!first]) == head;
}

/* A block of other data may still hold parts of the object that was there before, such as the
 * length of a tuple and then a class. The collector's links tell. But they change as it runs, and
 * hold counts meanwhile, so links that do not match are read again. */
static bool has_gc_links(struct pv_object_reader *reader, const struct pv_python_type *type,
                         pv_address object, uint64_t count)
{
    struct pv_passive *memory = reader->base.memory;
    uint32_t size = reader->object_layout.header.gc_size;
    if (!size || !(type->flags & PV_TYPE_HAS_GC))
        return true;
    pv_address head = object - size, next = read_link(reader, head);
    uint64_t word = pv_object_word(reader, head + PV_WORD), previous = word & ~(uint64_t)GC_FLAGS;
    if (!next)
        return !previous;
    if (next < LOWEST_ADDRESS || next % PV_WORD || next >> ADDRESS_BITS || previous >> ADDRESS_BITS)
        return false;
    bool holds_count =
        (word & IS_COLLECTING) && word >> GC_FLAG_BITS <= count && !is_mapped(reader, count);
    if (holds_count ? pv_passive_is_resident(memory, next)
                    : is_linked(reader, head, next, previous))
        return true;
    pv_passive_forget(memory, head);
    pv_passive_forget(memory, next);
    pv_passive_forget(memory, previous);
    return read_link(reader, head) != next || pv_object_word(reader, head + PV_WORD) != word ||
           is_linked(reader, head, next, previous);
}

static void note_attributes(struct pv_object_reader *reader, const struct pv_python_type *type,
                            struct pv_heap_object *object)
{
    if (!type->dict_offset && !(type->flags & reader->layout.instance.managed_flag))
        return;
    struct pv_python_attributes attributes =
        pv_python_find_attributes(reader, type, object->address);
    object->extra_type = reader->values_name;
    object->extra_size = attributes.values_size;
    if (!reader->base.wants_references)
        return;
    /* A pointer that was read in mid-change must not cost a part of the bitmap. */
    if (attributes.dict && pv_passive_is_resident(reader->base.memory, attributes.dict))
        pv_address_set_add(&reader->namespaces, attributes.dict);
}

static bool describe(struct pv_object_reader *reader, const struct pv_python_type *type,
                     struct pv_block room, uint64_t count, struct pv_heap_object *object)
{
    *object = (struct pv_heap_object){room.start, type->name, .references = count};
    if (!pv_python_measure(reader, type, room.size, object))
        return false;
    note_attributes(reader, type, object);
    return true;
}

bool pv_python_find_object(struct pv_heap_reader *base, struct pv_block block,
                           struct pv_heap_object *object)
{
    struct pv_object_reader *reader = pv_object_reader_of(base);
    uint64_t first = 0;
    if (pv_object_word(reader, block.start + PV_WORD) == (DEBUG_MARK | 'r'))
        first += HEADER_STEP;
    uint64_t mark = pv_object_word(reader, block.start + first + PV_WORD);
    if (mark == (DEBUG_MARK | 'm'))
        return false;
    if (mark == (DEBUG_MARK | 'o'))
        first += HEADER_STEP;
    for (uint64_t header = 0; header <= LARGEST_HEADER; header += HEADER_STEP) {
        if (first + header + reader->heap_layout.any.body > block.size)
            break;
        struct pv_block room = {block.start + first + header, block.size - first - header};
        pv_address address = pv_object_word(reader, room.start + reader->layout.object.type);
        if (address < LOWEST_ADDRESS)
            continue;
        uint64_t count;
        bool is_alive = read_count(reader, room.start, &count);
        const struct pv_python_type *type =
            is_alive ? pv_python_type_read(reader, address) : pv_python_type_find(reader, address);
        if (type && type->header_size == header)
            return is_alive && !count_is_pointer(reader, type, count) &&
                   has_gc_links(reader, type, room.start, count) &&
                   describe(reader, type, room, count, object);
    }
    return false;
}

static uint32_t label_class(struct pv_object_reader *reader, pv_address address)
{
    PV_AUTO(pv_text) name = {0};
    pv_python_type_name(reader, address, &name);
    return pv_heap_labels_printf(reader->base.labels, PV_LABEL_STEP, "class %s",
                                 pv_text_string(&name));
}

bool pv_python_read_object(struct pv_heap_reader *base, struct pv_block room, bool was_found,
                           struct pv_heap_object *object)
{
    struct pv_object_reader *reader = pv_object_reader_of(base);
    uint64_t count;
    if (!read_count(reader, room.start, &count))
        return false;
    const struct pv_python_type *type = pv_python_type_read(
        reader, pv_object_word(reader, room.start + reader->layout.object.type));
    if (!type || (!was_found && (count_is_pointer(reader, type, count) ||
                                 !has_gc_links(reader, type, room.start, count))))
        return false;
    if (!describe(reader, type, room, count, object))
        return false;
    /* The reference from each instance to its class is not listed. */
    if (was_found && type->shape == PV_SHAPE_TYPE)
        object->name = label_class(reader, room.start);
    return true;
}

bool pv_python_is_static(struct pv_heap_reader *base, pv_address object)
{
    struct pv_object_reader *reader = pv_object_reader_of(base);
    if (pv_runtime_holds_pc(reader->runtime, object))
        return true;
    PV_EACH (image, &base->images->list)
        if (object >= image->first->start && object < image->end)
            return true;
    /* NumPy makes such types with malloc(). */
    return pv_python_is_type(reader, object) &&
           !(pv_object_word(reader, object + reader->layout.type.flags) & PV_TYPE_IS_HEAP_TYPE);
}
