#include "format/pprof/wire_in.h"

#include <endian.h>

static bool read_fixed(struct pv_cursor *rest, size_t size, struct pv_wire_field *field)
{
    uint64_t little = 0;
    bool is_whole = pv_cursor_read(rest, &little, size);
    field->value = le64toh(little);
    return is_whole;
}

static bool read_content(struct pv_cursor *rest, struct pv_wire_field *field)
{
    uint64_t size;
    switch (field->type) {
    case PV_WIRE_VARINT:
        field->bytes = *rest;
        if (!pv_cursor_varint(rest, &field->value))
            return false;
        field->bytes.left -= rest->left;
        return true;
    case PV_WIRE_BYTES:
        if (!pv_cursor_varint(rest, &size))
            return false;
        field->bytes = pv_cursor_over(rest->next, size);
        return pv_cursor_skip(rest, size);
    case PV_WIRE_FIXED64:
        return read_fixed(rest, sizeof(uint64_t), field);
    case PV_WIRE_FIXED32:
        return read_fixed(rest, sizeof(uint32_t), field);
    default:
        return false;
    }
}

bool pv_wire_next(struct pv_cursor *message, struct pv_wire_field *field)
{
    struct pv_cursor rest = *message;
    uint64_t key;
    if (!pv_cursor_varint(&rest, &key) || key > UINT32_MAX)
        return false;
    *field = (struct pv_wire_field){
        .number = (uint32_t)key >> PV_WIRE_TYPE_BITS,
        .type = key & ((1 << PV_WIRE_TYPE_BITS) - 1),
    };
    if (field->number == 0 || !read_content(&rest, field))
        return false;
    *message = rest;
    return true;
}

bool pv_wire_numbers(struct pv_cursor message, uint64_t *values, size_t count)
{
    memset(values, 0, count * sizeof(*values));
    for (struct pv_wire_field field; pv_wire_next(&message, &field);)
        if (field.number < count)
            values[field.number] = field.value;
    return message.left == 0;
}
