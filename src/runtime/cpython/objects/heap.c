#include "runtime/cpython/objects/heap.h"

#include "runtime/cpython/frames/c_frames.h"
#include "runtime/cpython/objects/literals.h"

enum {
    BASE_LIMIT = 32,
    SHARED_COUNT_SHIFT = 2,
    ADDRESS_BITS = 47,
    IS_HEAP_TYPE = 1 << 9,
    SIGN_MASK = 3,
    NEGATIVE_TAG = 2,
    DIGITS_IN_WORD = 3,
};

void pv_heap_begin(struct pv_heap *heap, const struct pv_python *python)
{
    heap->python = *python;
    heap->python.reader = &heap->reader;
    heap->layout = python->heap_layout;
    pv_validated_begin(&heap->reader, python->process);
}

void pv_heap_release(struct pv_heap *heap)
{
    pv_validated_release(&heap->reader);
}

static __u64 peek_word(void *python, __u64 address)
{
    return pv_python_word(python, address);
}

bool pv_heap_frame(struct pv_heap *heap, pv_address address, struct pv_frame_bytes *copy,
                   struct pv_python_frame *frame)
{
    const struct pv_layout *layout = &heap->python.layout;
    if (!pv_validated_read(&heap->reader, address, copy->bytes, layout->frame.size))
        return false;
    pv_decode_frame(layout, copy, address, frame);
    pv_decode_c_frame(layout, copy, frame, peek_word, &heap->python);
    return true;
}

uint64_t pv_heap_references(struct pv_heap *heap, pv_address object)
{
    const struct pv_python *python = &heap->python;
    if (heap->layout->any.local_count) {
        uint32_t local = (uint32_t)pv_python_word(python, object + heap->layout->any.local_count);
        uint64_t shared = pv_python_word(python, object + heap->layout->any.shared_count);
        /* With deferred reference counting, these counts are no upper bound. */
        return local || shared >> SHARED_COUNT_SHIFT ? UINT32_MAX : 0;
    }
    /* In a freed block, the allocator keeps a free-list pointer where the count was. From 3.14 a
     * live object may have flags there, but above the bits that a pointer uses. */
    uint64_t count = pv_python_word(python, object);
    bool is_pointer = count > UINT32_MAX && !(count >> ADDRESS_BITS) && count % sizeof(count) == 0;
    return is_pointer ? 0 : count;
}

pv_address pv_heap_type(struct pv_heap *heap, pv_address object)
{
    if (object % sizeof(pv_address) || !pv_heap_references(heap, object))
        return 0;
    return pv_heap_word(heap, object + heap->python.layout.object.type);
}

bool pv_heap_type_name(struct pv_heap *heap, pv_address type, struct pv_type_name *name)
{
    pv_address text = pv_python_word(&heap->python, type + heap->python.layout.type.name);
    size_t size = pv_validated_peek(&heap->reader, text, name->text, sizeof(name->text) - 1);
    name->text[size] = '\0';
    return name->text[0] != '\0';
}

pv_address pv_heap_base_named(struct pv_heap *heap, pv_address type, const char *name)
{
    for (int i = 0; type && i < BASE_LIMIT; i++) {
        if (pv_python_type_has_name(&heap->python, type, name))
            return type;
        type = pv_python_word(&heap->python, type + heap->layout->any.base_type);
    }
    return 0;
}

bool pv_heap_type_is_built_in(struct pv_heap *heap, pv_address type)
{
    return !(pv_python_word(&heap->python, type + heap->python.layout.type.flags) & IS_HEAP_TYPE);
}

pv_address pv_heap_attribute(struct pv_heap *heap, pv_address object, const char *name)
{
    return pv_heap_word(heap, pv_python_attribute_slot(&heap->python, object, name));
}

bool pv_heap_add_name(struct pv_heap *heap, pv_address string, struct pv_text *text)
{
    uint8_t copy[PV_PYTHON_NAME_LIMIT];
    size_t size = pv_validated_peek(&heap->reader, string, copy, PV_PYTHON_HEADER_SIZE);
    struct pv_python_contents contents;
    if (!pv_python_find_name(&heap->python, string, pv_cursor_over(copy, size), &contents))
        return false;
    /* The NUL is included, so that validation fails if a longer string takes its place. */
    size = PV_MIN(contents.size + PV_MAX(contents.width, 1U), sizeof(copy));
    if (!pv_validated_read(&heap->reader, contents.address, copy, size))
        return false;
    pv_python_decode_name(pv_cursor_over(copy, PV_MIN(size, contents.size)), contents.width, text);
    return true;
}

int64_t pv_heap_digit_count(struct pv_heap *heap, pv_address integer)
{
    uint64_t size = pv_heap_word(heap, integer + heap->python.layout.object.size);
    unsigned tag_bits = heap->layout->integer.tag_bits;
    if (!tag_bits)
        return (int64_t)size;
    return (int64_t)(size >> tag_bits) * ((size & SIGN_MASK) == NEGATIVE_TAG ? -1 : 1);
}

uint64_t pv_heap_natural(struct pv_heap *heap, pv_address integer)
{
    uint32_t digits[DIGITS_IN_WORD] = {0};
    uint64_t count = (uint64_t)pv_heap_digit_count(heap, integer);
    uint64_t value = 0;
    if (pv_validated_read(&heap->reader, integer + heap->layout->integer.digits, digits,
                          PV_MIN(count, PV_COUNT(digits)) * sizeof(*digits)))
        for (size_t i = PV_COUNT(digits); i-- > 0;)
            value = value << PV_LITERAL_DIGIT_BITS | digits[i];
    return value;
}

bool pv_heap_is(struct pv_heap *heap, pv_address object, const char *type_name)
{
    return pv_python_type_has_name(&heap->python, pv_heap_type(heap, object), type_name);
}

bool pv_heap_tuple(struct pv_heap *heap, pv_address tuple, struct pv_python_items *items)
{
    items->first = tuple + heap->layout->tuple.items;
    return PV_VALIDATED_GET(&heap->reader, tuple + heap->python.layout.object.size,
                            &items->count) &&
           items->count <= INT64_MAX;
}

/* While a list is sorted it looks empty, with a capacity of -1. */
bool pv_heap_list(struct pv_heap *heap, pv_address list, struct pv_python_items *items)
{
    items->count = pv_heap_word(heap, list + heap->python.layout.object.size);
    items->first = pv_heap_word(heap, list + heap->layout->list.items);
    uint64_t capacity = pv_heap_word(heap, list + heap->layout->list.capacity);
    return capacity <= INT64_MAX && items->count <= capacity;
}

pv_address pv_heap_item(struct pv_heap *heap, const struct pv_python_items *items, uint64_t index)
{
    return index < items->count ? pv_heap_word(heap, items->first + index * sizeof(pv_address)) : 0;
}

bool pv_heap_set(struct pv_heap *heap, pv_address object, struct pv_python_set *set)
{
    set->used = pv_heap_word(heap, object + heap->layout->set.used);
    set->size = pv_heap_word(heap, object + heap->layout->set.mask) + 1;
    set->table = pv_heap_word(heap, object + heap->layout->set.table);
    return set->table && set->used <= set->size && (set->size & (set->size - 1)) == 0;
}

/* What was removed leaves a dummy: on 2.7 a string, and later an object whose hash is -1. */
static bool is_dummy(struct pv_heap *heap, pv_address key, uint64_t hash)
{
    static const char dummy[] = "<dummy key>";
    char text[sizeof(dummy)];
    if (heap->python.layout.string.length)
        return hash == UINT64_MAX;
    return pv_python_read(&heap->python, key + heap->python.layout.bytes.data, text,
                          sizeof(text)) &&
           memcmp(text, dummy, sizeof(text)) == 0;
}

pv_address pv_heap_set_key(struct pv_heap *heap, const struct pv_python_set *set, uint64_t index)
{
    uint64_t entry[2];
    if (!PV_VALIDATED_GET(&heap->reader, set->table + index * sizeof(entry), &entry))
        return 0;
    bool is_second = heap->layout->set.key != 0;
    pv_address key = entry[is_second];
    return key && !is_dummy(heap, key, entry[!is_second]) ? key : 0;
}
