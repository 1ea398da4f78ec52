#include "format/pprof/protobuf.h"

#include <endian.h>
#include <string.h>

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

struct pv_wire_field pv_wire_find(struct pv_cursor message, uint32_t number)
{
    for (struct pv_wire_field field; pv_wire_next(&message, &field);)
        if (field.number == number)
            return field;
    return (struct pv_wire_field){0};
}

bool pv_wire_numbers(struct pv_cursor message, uint64_t *values, size_t count)
{
    memset(values, 0, count * sizeof(*values));
    for (struct pv_wire_field field; pv_wire_next(&message, &field);)
        if (field.number < count)
            values[field.number] = field.value;
    return message.left == 0;
}

static size_t encode_varint(uint64_t value, uint8_t bytes[PV_WIRE_LONGEST_VARINT])
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)value | 0x80;
    bytes[size++] = (uint8_t)value;
    return size;
}

void pv_wire_put_varint(struct pv_text *out, uint64_t value)
{
    uint8_t bytes[PV_WIRE_LONGEST_VARINT];
    pv_text_add_bytes(out, bytes, encode_varint(value, bytes));
}

static void put_key(struct pv_text *out, uint32_t field, enum pv_wire_type type)
{
    pv_wire_put_varint(out, (uint64_t)field << PV_WIRE_TYPE_BITS | type);
}

void pv_wire_put_number(struct pv_text *out, uint32_t field, uint64_t value)
{
    if (value == 0)
        return;
    put_key(out, field, PV_WIRE_VARINT);
    pv_wire_put_varint(out, value);
}

void pv_wire_put_fixed64(struct pv_text *out, uint32_t field, uint64_t value)
{
    uint64_t little = htole64(value);
    put_key(out, field, PV_WIRE_FIXED64);
    pv_text_add_bytes(out, &little, sizeof(little));
}

void pv_wire_put_bytes(struct pv_text *out, uint32_t field, const void *bytes, size_t size)
{
    put_key(out, field, PV_WIRE_BYTES);
    pv_wire_put_varint(out, size);
    pv_text_add_bytes(out, bytes, size);
}

void pv_wire_put_string(struct pv_text *out, uint32_t field, const char *string)
{
    size_t start = pv_wire_begin(out, field);
    pv_text_add_escaped(out, string, PV_ESCAPE_NOTHING);
    pv_wire_end(out, start);
}

size_t pv_wire_begin(struct pv_text *out, uint32_t field)
{
    put_key(out, field, PV_WIRE_BYTES);
    return pv_text_length(out);
}

/* The length goes in front, and its own size is known only now. */
void pv_wire_end(struct pv_text *out, size_t start)
{
    size_t size = pv_text_length(out) - start;
    uint8_t length[PV_WIRE_LONGEST_VARINT];
    size_t length_size = encode_varint(size, length);
    pv_text_add_bytes(out, length, length_size);
    char *content = out->bytes.items + start;
    memmove(content + length_size, content, size);
    memcpy(content, length, length_size);
}
