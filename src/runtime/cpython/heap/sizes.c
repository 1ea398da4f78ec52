#include "runtime/cpython/heap/sizes.h"

#include "runtime/cpython/heap/tables.h"

enum {
    DIGIT_SIZE = 4,
    WIDE_CHARACTER = 4,
    /* Bits of a string's state, counted from its kind. */
    KIND_MASK = 7,
    IS_COMPACT = 1 << 3,
    IS_ASCII = 1 << 4,
    ORDERED_NODE_SIZE = 4 * PV_WORD,
    RANK_LIMIT = 64,
    OWNS_DATA = 4,
    SLOT_LIMIT = 1 << 20, /* in a frame */
};

/* No count of items is as large, and no product with a size of item overflows. */
#define COUNT_LIMIT (UINT64_C(1) << 39)

/* What is being measured. `size` leaves out the header that precedes the object. */
struct measuring {
    struct pv_object_reader *reader;
    const struct pv_python_type *type;
    struct pv_heap_object *object;
    uint64_t room;
};

static uint64_t word_at(const struct measuring *it, uint64_t offset)
{
    return pv_object_word(it->reader, it->object->address + offset);
}

static bool set_size(const struct measuring *it, uint64_t fixed, uint64_t count, uint64_t each)
{
    it->object->size = it->object->extent = fixed + count * each;
    return count < COUNT_LIMIT && it->object->size <= it->room;
}

static bool add_buffer(const struct measuring *it, pv_address start, uint64_t count, uint64_t each)
{
    it->object->buffer = (struct pv_block){start, count * each};
    it->object->size += count * each;
    return count < COUNT_LIMIT && each <= UINT16_MAX && (start || !count);
}

static bool measure_int(const struct measuring *it)
{
    const struct pv_heap_layout *layout = &it->reader->heap_layout;
    uint64_t size = word_at(it, it->reader->layout.object.size);
    uint64_t digits = layout->integer.tag_bits ? size >> layout->integer.tag_bits
                      : (int64_t)size < 0      ? -size
                                               : size;
    return set_size(it, layout->integer.tag_bits ? it->type->basic_size : it->type->shape_size,
                    PV_MAX(digits, it->reader->object_layout.number.least_digits), DIGIT_SIZE);
}

/* With the copies in other encodings that it has cached. */
static bool measure_str(const struct measuring *it)
{
    const struct pv_layout *layout = &it->reader->layout;
    const struct pv_object_layout *more = &it->reader->object_layout;
    uint64_t length = word_at(it, layout->string.length);
    uint32_t state = (uint32_t)word_at(it, layout->string.state) >> layout->string.kind_shift;
    uint32_t width = state & KIND_MASK;
    bool is_plain = (state & IS_COMPACT) && (state & IS_ASCII);
    uint32_t header = is_plain ? layout->string.ascii_data : layout->string.compact_data;
    pv_address data = it->object->address + header;
    if (width > sizeof(uint32_t) || length >= COUNT_LIMIT)
        return false;
    if (state & IS_COMPACT) {
        if (!width || !set_size(it, header, length + 1, width))
            return false;
    } else {
        data = word_at(it, header);
        it->object->size = more->unicode.full_size;
        add_buffer(it, data, data ? length + 1 : 0, width);
    }
    pv_address wide = more->unicode.wide ? word_at(it, more->unicode.wide) : 0;
    if (wide && wide != data)
        it->object->size +=
            ((is_plain ? length : word_at(it, more->unicode.wide_length)) % COUNT_LIMIT + 1) *
            WIDE_CHARACTER;
    pv_address utf8 = is_plain ? 0 : word_at(it, more->unicode.utf8);
    if (utf8 && utf8 != data)
        it->object->size += word_at(it, more->unicode.utf8_length) % COUNT_LIMIT + 1;
    return true;
}

static bool measure_bytearray(const struct measuring *it)
{
    const struct pv_object_layout *layout = &it->reader->object_layout;
    uint64_t capacity = word_at(it, layout->byte_buffer.capacity);
    if (!layout->byte_buffer.bytes)
        return add_buffer(it, word_at(it, it->reader->heap_layout.bytearray.data), capacity, 1);
    if (capacity) {
        it->object->inner_type = it->reader->bytes_name;
        it->object->inner_size = it->reader->layout.bytes.data + capacity + 1;
        it->object->size += it->object->inner_size;
    }
    return capacity < COUNT_LIMIT;
}

/* Its descriptor starts with a code, and then an int that is the size of an item. */
static bool measure_array(const struct measuring *it)
{
    struct pv_object_reader *reader = it->reader;
    pv_address array = it->object->address;
    uint64_t head = pv_object_word(reader, pv_object_field(reader, array, PV_ARRAY_DESCRIPTOR));
    return add_buffer(it, pv_object_field(reader, array, PV_ARRAY_DATA),
                      pv_object_field(reader, array, PV_ARRAY_CAPACITY), head >> 32);
}

/* A dtype has a type, four letters and a number. In NumPy 1 the size of an item and its alignment
 * follow, as ints; in NumPy 2, a word of a few flags and then that size. */
static uint64_t read_dtype(struct pv_object_reader *reader, pv_address dtype, bool *has_objects)
{
    *has_objects = (char)pv_object_field(reader, dtype, 1) == 'O';
    uint64_t word = pv_object_field(reader, dtype, 2);
    return word > UINT32_MAX ? (uint32_t)word : pv_object_field(reader, dtype, 3);
}

struct pv_block pv_python_ndarray_data(struct pv_object_reader *reader, pv_address array,
                                       bool *has_objects)
{
    uint32_t rank = (uint32_t)pv_object_field(reader, array, PV_NDARRAY_RANK);
    pv_address shape = pv_object_field(reader, array, PV_NDARRAY_SHAPE);
    uint64_t size =
        read_dtype(reader, pv_object_field(reader, array, PV_NDARRAY_DTYPE), has_objects);
    if (rank > RANK_LIMIT || !(pv_object_field(reader, array, PV_NDARRAY_FLAGS) & OWNS_DATA))
        return (struct pv_block){0};
    for (uint32_t i = 0; i < rank; i++)
        if (__builtin_mul_overflow(size, pv_object_word(reader, shape + i * PV_WORD), &size))
            return (struct pv_block){0};
    return (struct pv_block){pv_object_field(reader, array, PV_NDARRAY_DATA), size};
}

static bool measure_ndarray(const struct measuring *it)
{
    bool has_objects;
    struct pv_block data = pv_python_ndarray_data(it->reader, it->object->address, &has_objects);
    uint32_t rank = (uint32_t)pv_object_field(it->reader, it->object->address, PV_NDARRAY_RANK);
    it->object->size += (uint64_t)rank * 2 * PV_WORD;
    it->object->is_buffer_malloced = true;
    return rank <= RANK_LIMIT && add_buffer(it, data.start, data.size, 1);
}

/* While a list is sorted, its capacity is -1. */
static bool measure_list(const struct measuring *it)
{
    const struct pv_heap_layout *layout = &it->reader->heap_layout;
    uint64_t capacity = word_at(it, layout->list.capacity);
    return capacity == UINT64_MAX ||
           add_buffer(it, word_at(it, layout->list.items), capacity, PV_WORD);
}

static bool measure_set(const struct measuring *it)
{
    const struct pv_heap_layout *layout = &it->reader->heap_layout;
    pv_address table = word_at(it, layout->set.table);
    return table == it->object->address + it->reader->object_layout.set_object.small_table ||
           add_buffer(it, table, word_at(it, layout->set.mask) + 1, 2 * PV_WORD);
}

/* Its blocks lie anywhere, so they make a buffer without an address. */
static bool measure_deque(const struct measuring *it)
{
    uint64_t length = pv_object_length(it->reader, it->object->address);
    uint64_t left = pv_object_field(it->reader, it->object->address, PV_DEQUE_LEFT_INDEX);
    uint64_t blocks = (left + length + PV_DEQUE_BLOCK_ITEMS - 1) / PV_DEQUE_BLOCK_ITEMS;
    it->object->buffer.size = blocks * (PV_DEQUE_BLOCK_ITEMS + 2) * PV_WORD;
    it->object->size += it->object->buffer.size;
    return length < COUNT_LIMIT && left <= PV_DEQUE_BLOCK_ITEMS;
}

/* Keys that were freed since its header was copied do not make it less of a dict. */
static bool measure_dict(const struct measuring *it)
{
    struct pv_python_keys keys;
    pv_address address = word_at(it, it->reader->layout.dict.keys);
    if (!pv_python_read_dict(it->reader, it->object->address, &keys))
        return address != 0;
    it->object->size += keys.table.values ? keys.value_count * PV_WORD : 0;
    return keys.is_shared || add_buffer(it, address, keys.size, 1);
}

/* After the dict come its first and last nodes, an index of them, and the length of that. */
static bool measure_ordered_dict(const struct measuring *it)
{
    uint64_t index_length = word_at(it, it->reader->layout.dict.values + 4 * PV_WORD);
    uint64_t length = word_at(it, it->reader->heap_layout.dict.used);
    it->object->size += index_length * PV_WORD + length * ORDERED_NODE_SIZE;
    return index_length < COUNT_LIMIT && length < COUNT_LIMIT && measure_dict(it);
}

static bool measure_type(const struct measuring *it)
{
    struct pv_python_keys keys;
    it->object->size = it->type->shape_size;
    if (pv_python_read_keys(it->reader, word_at(it, it->reader->object_layout.class.keys), &keys))
        it->object->size += keys.size;
    return (word_at(it, it->reader->layout.type.flags) & PV_TYPE_IS_HEAP_TYPE) &&
           pv_python_is_type(it->reader, it->object->address);
}

static bool measure_code(const struct measuring *it)
{
    struct pv_object_reader *reader = it->reader;
    const struct pv_object_layout *layout = &reader->object_layout;
    if (reader->layout.code.bytecode &&
        !set_size(it, it->type->basic_size, pv_object_length(reader, it->object->address),
                  it->type->item_size))
        return false;
    it->object->size = (it->object->size + PV_WORD - 1) / PV_WORD * PV_WORD;
    uint64_t words = 0;
    if (layout->code_object.cell_arguments && word_at(it, layout->code_object.cell_arguments))
        words += pv_object_length(reader, word_at(it, reader->heap_layout.variables.cell_names));
    pv_address extra = word_at(it, layout->code_object.extra);
    words += extra ? 1 + pv_object_word(reader, extra) : 0;
    it->object->size += words % SLOT_LIMIT * PV_WORD;
    return true;
}

/* From 3.11, for an object that has room for a frame at `offset`. */
static bool measure_with_frame(const struct measuring *it, uint32_t offset, pv_address frame)
{
    struct pv_object_reader *reader = it->reader;
    const struct pv_layout *layout = &reader->layout;
    pv_address code = pv_object_word(reader, frame + layout->frame.code) &
                      ~(pv_address)layout->frame.code_tag_mask;
    uint64_t slots = (uint64_t)(uint32_t)pv_object_word(reader, code + layout->code.local_count) +
                     (uint32_t)pv_object_word(reader, code + layout->code.stack_size);
    it->object->size = offset + layout->frame.size + (slots < SLOT_LIMIT ? slots * PV_WORD : 0);
    return true;
}

static bool measure_frame(const struct measuring *it)
{
    struct pv_object_reader *reader = it->reader;
    const struct pv_layout *layout = &reader->layout;
    if (layout->frame.owner)
        return measure_with_frame(it, layout->frame_object.data,
                                  word_at(it, reader->heap_layout.frame_object.frame));
    uint64_t size = word_at(it, reader->object_layout.scope.value_stack) - it->object->address;
    pv_address code = word_at(it, layout->frame.code);
    return size < COUNT_LIMIT &&
           set_size(it, size, (uint32_t)pv_object_word(reader, code + layout->code.stack_size),
                    PV_WORD);
}

static bool measure_by_shape(const struct measuring *it)
{
    const struct pv_python_type *type = it->type;
    uint32_t frame = it->reader->heap_layout.generator.frame;
    switch (type->shape) {
    case PV_SHAPE_INT:
        return measure_int(it);
    case PV_SHAPE_STR:
        return measure_str(it);
    case PV_SHAPE_BYTES:
    case PV_SHAPE_TUPLE:
        return set_size(it, type->basic_size, pv_object_length(it->reader, it->object->address),
                        type->item_size);
    case PV_SHAPE_BYTEARRAY:
        return measure_bytearray(it);
    case PV_SHAPE_ARRAY:
        return measure_array(it);
    case PV_SHAPE_NDARRAY:
        return measure_ndarray(it);
    case PV_SHAPE_LIST:
        return measure_list(it);
    case PV_SHAPE_SET:
        return measure_set(it);
    case PV_SHAPE_DEQUE:
        return measure_deque(it);
    case PV_SHAPE_DICT:
        return measure_dict(it);
    case PV_SHAPE_ORDERED_DICT:
        return measure_ordered_dict(it);
    case PV_SHAPE_TYPE:
        return measure_type(it);
    case PV_SHAPE_CODE:
        return measure_code(it);
    case PV_SHAPE_FRAME:
        return measure_frame(it);
    case PV_SHAPE_GENERATOR:
        return !it->reader->layout.frame.owner ||
               measure_with_frame(it, frame, it->object->address + frame);
    default:
        /* An extension may keep something else where ob_size would be. */
        if (type->item_size &&
            !set_size(it, type->basic_size, pv_object_length(it->reader, it->object->address),
                      type->item_size))
            set_size(it, type->basic_size, 0, 0);
        return true;
    }
}

bool pv_python_measure(struct pv_object_reader *reader, const struct pv_python_type *type,
                       uint64_t room, struct pv_heap_object *object)
{
    object->size = object->extent = type->basic_size;
    if (!measure_by_shape(&(struct measuring){reader, type, object, room}))
        return false;
    object->size += type->header_size;
    object->extent = PV_MIN(object->extent, room);
    return true;
}
