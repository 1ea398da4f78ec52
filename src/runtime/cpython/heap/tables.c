#include "runtime/cpython/heap/tables.h"

enum {
    LOG_SIZE_LIMIT = 36,
    GENERAL_KEYS = 0,
    SHARED_KEY_LIMIT = 255,
};

bool pv_python_read_keys(struct pv_object_reader *reader, pv_address address,
                         struct pv_python_keys *keys)
{
    const struct pv_layout *layout = &reader->layout;
    const struct pv_object_layout *more = &reader->object_layout;
    uint64_t cells, index_size, count = pv_object_word(reader, address + layout->dict.entry_count);
    size_t words = 3;
    if (more->keys.log2_size) {
        uint8_t log_size = (uint8_t)pv_object_word(reader, address + more->keys.log2_size);
        uint8_t log_bytes = (uint8_t)pv_object_word(reader, address + layout->dict.index_size);
        if (log_size > LOG_SIZE_LIMIT || log_bytes > log_size + 3)
            return false;
        cells = UINT64_C(1) << log_size;
        index_size = UINT64_C(1) << log_bytes;
        words -= (uint8_t)pv_object_word(reader, address + layout->dict.kind) != GENERAL_KEYS;
    } else {
        cells = pv_object_word(reader, address + layout->dict.index_size);
        if (!cells || cells > UINT32_MAX || (cells & (cells - 1)))
            return false;
        index_size = cells * (cells <= UINT8_MAX ? 1 : cells <= UINT16_MAX ? 2 : 4);
    }
    uint64_t room = cells * 2 / 3, usable = pv_object_word(reader, address + more->keys.usable);
    *keys = (struct pv_python_keys){
        .table = {address + layout->dict.index + index_size, count, words, 0},
        .size = layout->dict.index + index_size + room * words * PV_WORD,
        .value_count = more->keys.log2_size ? count + usable : room,
        .is_shared = pv_object_word(reader, address) != 1,
    };
    return address && count <= room && usable <= room;
}

bool pv_python_read_dict(struct pv_object_reader *reader, pv_address dict,
                         struct pv_python_keys *keys)
{
    const struct pv_layout *layout = &reader->layout;
    pv_address values = pv_object_word(reader, dict + layout->dict.values);
    if (!pv_python_read_keys(reader, pv_object_word(reader, dict + layout->dict.keys), keys))
        return false;
    keys->table.values = values ? values + layout->dict.first_value : 0;
    return true;
}

static uint64_t round_to_word(uint64_t size)
{
    return (size + PV_WORD - 1) / PV_WORD * PV_WORD;
}

/* A negative offset counts from the end of an int, a tuple or the like. */
static pv_address plain_dict(struct pv_object_reader *reader, const struct pv_python_type *type,
                             pv_address object)
{
    uint64_t offset = (uint64_t)type->dict_offset;
    if (type->dict_offset < 0) {
        uint64_t length = pv_object_length(reader, object);
        length = (int64_t)length < 0 ? -length : length;
        offset += round_to_word(type->basic_size + length * type->item_size);
    }
    return offset ? pv_object_word(reader, object + offset) : 0;
}

static void take_values(struct pv_object_reader *reader, const struct pv_python_type *type,
                        pv_address values, struct pv_python_attributes *attributes)
{
    struct pv_python_keys keys;
    if (!pv_python_read_keys(reader, type->keys, &keys) || keys.value_count > SHARED_KEY_LIMIT)
        return;
    attributes->table = keys.table;
    attributes->table.values = values + reader->layout.dict.first_value;
    /* The order of insertion precedes them. */
    attributes->values_size = round_to_word(keys.value_count + 2) + keys.value_count * PV_WORD;
}

/* They stay in the object even once a dict has been made, which may then use them in place. */
static void take_inline_values(struct pv_object_reader *reader, const struct pv_python_type *type,
                               pv_address values, struct pv_python_attributes *attributes)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    uint8_t capacity = (uint8_t)pv_object_word(reader, values + layout->values.capacity);
    bool is_valid = (uint8_t)pv_object_word(reader, values + layout->values.valid);
    if (is_valid && attributes->dict)
        return;
    if (is_valid)
        take_values(reader, type, values, attributes);
    attributes->table.count = PV_MIN(attributes->table.count, capacity);
    attributes->values_size = round_to_word(capacity) + (capacity + 1) * PV_WORD;
}

struct pv_python_attributes pv_python_find_attributes(struct pv_object_reader *reader,
                                                      const struct pv_python_type *type,
                                                      pv_address address)
{
    const struct pv_layout *layout = &reader->layout;
    if (!(type->flags & layout->instance.managed_flag))
        return (struct pv_python_attributes){.dict = plain_dict(reader, type, address)};
    pv_address dict = pv_object_word(reader, address - layout->instance.dict_distance);
    struct pv_python_attributes attributes = {.dict = dict & 1 ? 0 : dict};
    pv_address values = dict & 1 ? dict + 1 : 0;
    if (layout->instance.values_distance)
        values = pv_object_word(reader, address - layout->instance.values_distance);
    if (type->flags & layout->instance.inline_flag)
        take_inline_values(reader, type, address + type->basic_size, &attributes);
    else if (values)
        take_values(reader, type, values, &attributes);
    return attributes;
}
