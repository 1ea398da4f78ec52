#include "runtime/cpython/heap/references.h"

#include "runtime/cpython/heap/names.h"
#include "runtime/cpython/heap/sizes.h"
#include "runtime/cpython/heap/tables.h"
#include "runtime/cpython/heap/variables.h"

enum {
    /* A container with a buffer of this size is read afresh, and checked afterwards. */
    LARGE_BUFFER = 8 << 10,
    KEYED_DICT_LIMIT = 1000, /* a larger dict's items are not told apart by their keys */
};

static bool refer_to_items(struct pv_object_reader *reader, pv_address first, uint64_t count,
                           bool are_certain)
{
    for (uint64_t i = 0, item; i < count; i++) {
        if (!pv_object_slot(reader, first + i * PV_WORD, &item))
            return false;
        (are_certain ? pv_object_refer : pv_object_may_refer)(reader, item, PV_AS_ITEM);
    }
    return true;
}

static bool refer_from_list(struct pv_object_reader *reader, pv_address list)
{
    const struct pv_heap_layout *layout = &reader->heap_layout;
    uint64_t length = pv_object_length(reader, list);
    return length <= pv_object_word(reader, list + layout->list.capacity) &&
           refer_to_items(reader, pv_object_word(reader, list + layout->list.items), length, true);
}

/* What was removed leaves a dummy, which is static. */
static bool refer_from_set(struct pv_object_reader *reader, pv_address set)
{
    const struct pv_heap_layout *layout = &reader->heap_layout;
    pv_address slot = pv_object_word(reader, set + layout->set.table) + layout->set.key, key;
    for (uint64_t left = pv_object_word(reader, set + layout->set.mask) + 1; left; left--) {
        if (!pv_object_slot(reader, slot, &key))
            return false;
        pv_object_refer(reader, key, PV_AS_ITEM);
        slot += 2 * PV_WORD;
    }
    return true;
}

static bool refer_from_deque(struct pv_object_reader *reader, pv_address deque)
{
    pv_address block = pv_object_field(reader, deque, PV_DEQUE_LEFT_BLOCK);
    uint64_t index = pv_object_field(reader, deque, PV_DEQUE_LEFT_INDEX) % PV_DEQUE_BLOCK_ITEMS;
    for (uint64_t left = pv_object_length(reader, deque); left; index = 0) {
        uint64_t count = PV_MIN(left, PV_DEQUE_BLOCK_ITEMS - index);
        if (!refer_to_items(reader, block + (1 + index) * PV_WORD, count, true))
            return false;
        left -= count;
        pv_address next = pv_object_word(reader, block + (1 + PV_DEQUE_BLOCK_ITEMS) * PV_WORD);
        if (left && pv_object_word(reader, next) != block)
            return false;
        block = next;
    }
    return true;
}

/* The free places of its ring are null. */
static bool refer_from_queue(struct pv_object_reader *reader, const struct pv_python_type *type,
                             pv_address queue)
{
    return type->shape_size != reader->heap_layout.any.body + PV_QUEUE_FIELDS * PV_WORD ||
           refer_to_items(reader, pv_object_field(reader, queue, PV_QUEUE_ITEMS),
                          pv_object_field(reader, queue, PV_QUEUE_CAPACITY), true);
}

struct table_use {
    bool is_namespace;
    unsigned key_references; /* an OrderedDict has a second, and a split dict none */
};

static bool refer_from_table(struct pv_object_reader *reader, const struct pv_python_table *table,
                             struct table_use use)
{
    bool shows_keys = reader->base.shows_keys && table->count <= KEYED_DICT_LIMIT;
    for (uint64_t i = 0, key, value; i < table->count; i++) {
        if (!pv_object_slot(reader, pv_python_value_slot(table, i), &value))
            return false;
        if (!value)
            continue;
        key = pv_object_word(reader, pv_python_key_slot(table, i));
        uint32_t label = use.is_namespace ? pv_python_attribute_label(reader, key) : PV_AS_ITEM;
        if (label == PV_AS_ITEM && shows_keys)
            label = pv_python_key_label(reader, key);
        pv_object_refer(reader, value, label);
        for (unsigned j = 0; j < use.key_references; j++)
            pv_object_refer(reader, key, use.is_namespace ? PV_AS_PART : reader->as.keys);
    }
    return true;
}

static bool refer_from_dict(struct pv_object_reader *reader, pv_address dict, bool is_ordered)
{
    struct pv_python_keys keys;
    if (!pv_python_read_dict(reader, dict, &keys))
        return false;
    struct table_use use = {pv_address_set_has(&reader->namespaces, dict),
                            keys.table.values ? 0 : 1 + is_ordered};
    return refer_from_table(reader, &keys.table, use);
}

static bool refer_from_ndarray(struct pv_object_reader *reader, pv_address array)
{
    bool has_objects;
    struct pv_block data = pv_python_ndarray_data(reader, array, &has_objects);
    return !has_objects || refer_to_items(reader, data.start, data.size / PV_WORD, true);
}

/* One without a time zone has no room for it. A byte after its hash says which it is. */
static void refer_from_datetime(struct pv_object_reader *reader, const struct pv_python_type *type,
                                pv_address object)
{
    if ((uint8_t)pv_object_field(reader, object, 1))
        pv_object_refer(reader, pv_object_word(reader, object + type->shape_size - PV_WORD),
                        PV_AS_INSIDE);
}

/* A class owns the keys that its instances share. */
static void refer_from_class(struct pv_object_reader *reader, pv_address class)
{
    struct pv_python_keys keys;
    if (!pv_python_read_keys(
            reader, pv_object_word(reader, class + reader->object_layout.class.keys), &keys))
        return;
    for (uint64_t i = 0, key;
         i < keys.table.count && pv_object_slot(reader, pv_python_key_slot(&keys.table, i), &key);
         i++)
        pv_object_may_refer(reader, key, PV_AS_PART);
}

static void refer_from_code(struct pv_object_reader *reader, pv_address code)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    pv_address cache =
        layout->code_object.cache ? pv_object_word(reader, code + layout->code_object.cache) : 0;
    if (cache)
        refer_to_items(reader, cache, layout->code_object.cache_size / PV_WORD, false);
}

/* Such as the nodes of a context. */
static void refer_from_other(struct pv_object_reader *reader, const struct pv_python_type *type,
                             const struct pv_heap_object *object)
{
    if (type->item_size != PV_WORD || !(type->flags & PV_TYPE_HAS_GC) ||
        object->extent <= type->basic_size)
        return;
    refer_to_items(reader, object->address + type->basic_size,
                   (object->extent - type->basic_size) / PV_WORD, false);
}

static bool refer_by_shape(struct pv_object_reader *reader, const struct pv_python_type *type,
                           const struct pv_heap_object *object)
{
    pv_address address = object->address;
    switch (type->shape) {
    case PV_SHAPE_TUPLE:
        return refer_to_items(reader, address + reader->heap_layout.tuple.items,
                              pv_object_length(reader, address), true);
    case PV_SHAPE_LIST:
        return refer_from_list(reader, address);
    case PV_SHAPE_SET:
        return refer_from_set(reader, address);
    case PV_SHAPE_DEQUE:
        return refer_from_deque(reader, address);
    case PV_SHAPE_QUEUE:
        return refer_from_queue(reader, type, address);
    case PV_SHAPE_DICT:
    case PV_SHAPE_ORDERED_DICT:
        return refer_from_dict(reader, address, type->shape == PV_SHAPE_ORDERED_DICT);
    case PV_SHAPE_NDARRAY:
        return refer_from_ndarray(reader, address);
    case PV_SHAPE_DATETIME:
        refer_from_datetime(reader, type, address);
        break;
    case PV_SHAPE_TYPE:
        refer_from_class(reader, address);
        break;
    case PV_SHAPE_CODE:
        refer_from_code(reader, address);
        break;
    case PV_SHAPE_FUNCTION:
        pv_python_refer_from_closure(reader, address);
        break;
    case PV_SHAPE_FRAME:
        pv_python_refer_from_frame_object(reader, address);
        break;
    case PV_SHAPE_GENERATOR:
        pv_python_refer_from_generator(reader, address);
        break;
    case PV_SHAPE_OTHER:
        refer_from_other(reader, type, object);
        break;
    default:
        break;
    }
    return true;
}

static void refer_from_fields(struct pv_object_reader *reader, const struct pv_python_type *type,
                              const struct pv_heap_object *object)
{
    bool is_tuple = type->shape == PV_SHAPE_TUPLE;
    uint64_t items_end = is_tuple ? reader->heap_layout.tuple.items +
                                        pv_object_length(reader, object->address) * PV_WORD
                                  : 0;
    PV_EACH (field, &type->fields) {
        if (is_tuple ? field->offset < items_end : field->offset + PV_WORD > object->extent)
            continue;
        pv_address target = pv_object_word(reader, object->address + field->offset);
        bool is_cache = type->shape == PV_SHAPE_CACHE && target >= PV_PAGE_SIZE &&
                        pv_python_shape_of(reader, target) == PV_SHAPE_DICT;
        (field->label == PV_AS_INSIDE ? pv_object_may_refer : pv_object_refer)(
            reader, target, is_cache ? reader->as.cache : field->label);
    }
}

/* A container that grows moves its buffer, and what was read may then have been freed. */
static bool has_same_buffer(struct pv_object_reader *reader, const struct pv_python_type *type,
                            const struct pv_heap_object *object)
{
    pv_passive_forget(reader->base.memory, object->address);
    pv_passive_forget(reader->base.memory, object->address + object->extent - 1);
    struct pv_heap_object now = {.address = object->address};
    return pv_python_measure(reader, type, object->extent, &now) &&
           now.buffer.start == object->buffer.start;
}

bool pv_python_list_references(struct pv_heap_reader *base, const struct pv_heap_object *object,
                               struct pv_reference_visitor visitor)
{
    struct pv_object_reader *reader = pv_object_reader_of(base);
    const struct pv_python_type *type = pv_python_type_find(
        reader, pv_object_word(reader, object->address + reader->layout.object.type));
    if (!type)
        return false;
    reader->visitor = visitor;
    struct pv_python_attributes attributes =
        pv_python_find_attributes(reader, type, object->address);
    pv_object_refer(reader, attributes.dict, PV_AS_PART);
    bool is_whole = refer_from_table(reader, &attributes.table, (struct table_use){true, 0}) &&
                    refer_by_shape(reader, type, object);
    refer_from_fields(reader, type, object);
    bool may_move = type->shape >= PV_SHAPE_LIST && type->shape <= PV_SHAPE_ORDERED_DICT;
    return is_whole && (!may_move || object->buffer.size < LARGE_BUFFER ||
                        has_same_buffer(reader, type, object));
}
