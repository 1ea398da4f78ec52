#include "runtime/cpython/objects/objects.h"

#include "base/alloc.h"
#include "target/memory/validated_read.h"

enum {
    TYPE_NAME_LIMIT = 32,
    /* Bits of a string's state, counted from its kind. */
    KIND_MASK = 7,
    IS_COMPACT = 1 << 3,
    IS_ASCII = 1 << 4,
    /* The "surrogateescape" handler maps the bytes from 0x80 up to these. */
    FIRST_ESCAPED_BYTE = 0xdc80,
    LAST_ESCAPED_BYTE = 0xdcff,
};

static size_t read_some(const struct pv_python *python, pv_address address, void *out, size_t size)
{
    return python->reader ? pv_validated_peek(python->reader, address, out, size)
                          : pv_memory_read_some(python->process, address, out, size);
}

bool pv_python_read(const struct pv_python *python, pv_address address, void *out, size_t size)
{
    return read_some(python, address, out, size) == size;
}

uint64_t pv_python_word(const struct pv_python *python, pv_address address)
{
    uint64_t word = 0;
    return address && pv_python_read(python, address, &word, sizeof(word)) ? word : 0;
}

void pv_python_read_pieces(const struct pv_python *python, struct pv_piece *pieces, size_t count)
{
    if (!python->reader)
        pv_memory_read_pieces(python->process, pieces, count);
    for (struct pv_piece *piece = pieces; python->reader && piece < pieces + count; piece++)
        piece->copied = read_some(python, piece->address, piece->out, piece->size);
}

bool pv_python_type_is(const struct pv_python *python, pv_address object, const char *name)
{
    pv_address type = pv_python_word(python, object + python->layout.object.type);
    return pv_python_type_has_name(python, type, name);
}

bool pv_python_type_has_name(const struct pv_python *python, pv_address type, const char *name)
{
    pv_address type_name = pv_python_word(python, type + python->layout.type.name);
    char found[TYPE_NAME_LIMIT];
    size_t size = PV_MIN(strlen(name) + 1, sizeof(found));
    return pv_python_read(python, type_name, found, size) && memcmp(found, name, size) == 0;
}

bool pv_python_find_bytes(const struct pv_python *python, pv_address object,
                          struct pv_cursor header, struct pv_python_contents *contents)
{
    *contents = (struct pv_python_contents){.address = object + python->layout.bytes.data};
    return PV_CURSOR_GET_AT(header, python->layout.object.size, &contents->size) &&
           contents->size <= INT32_MAX;
}

bool pv_python_find_name(const struct pv_python *python, pv_address object, struct pv_cursor header,
                         struct pv_python_contents *contents)
{
    const struct pv_layout *layout = &python->layout;
    if (!layout->string.length)
        return pv_python_find_bytes(python, object, header, contents);
    uint64_t length;
    uint32_t state;
    if (!PV_CURSOR_GET_AT(header, layout->string.length, &length) || length > INT32_MAX ||
        !PV_CURSOR_GET_AT(header, layout->string.state, &state))
        return false;
    state >>= layout->string.kind_shift;
    contents->width = state & KIND_MASK;
    contents->size = length * contents->width;
    /* An instance of a subclass of str is not compact: it points to its contents. */
    if (!(state & IS_COMPACT))
        contents->address = pv_python_word(python, object + layout->string.compact_data);
    else if (state & IS_ASCII)
        contents->address = object + layout->string.ascii_data;
    else
        contents->address = object + layout->string.compact_data;
    return contents->width == 1 || contents->width == 2 || contents->width == 4;
}

void pv_python_decode_name(struct pv_cursor copy, unsigned width, struct pv_text *text)
{
    /* A narrow unit lands in the low end of `unit`, as the CPUs supported are little-endian. */
    for (uint32_t unit = 0; pv_cursor_read(&copy, &unit, PV_MAX(width, 1U));) {
        uint8_t byte = (uint8_t)unit;
        if (unit && (width == 0 || (unit >= FIRST_ESCAPED_BYTE && unit <= LAST_ESCAPED_BYTE)))
            pv_text_add_bytes(text, &byte, 1);
        else
            pv_text_add_code_point(text, unit);
    }
}

bool pv_python_read_name(const struct pv_python *python, pv_address object, struct pv_text *text)
{
    uint8_t header[PV_PYTHON_HEADER_SIZE];
    size_t size = read_some(python, object, header, sizeof(header));
    struct pv_python_contents contents;
    if (!pv_python_find_name(python, object, pv_cursor_over(header, size), &contents))
        return false;
    size = PV_MIN(contents.size, (uint64_t)PV_PYTHON_NAME_LIMIT);
    PV_AUTO_FREE uint8_t *copy = pv_alloc(size, 1);
    if (!pv_python_read(python, contents.address, copy, size))
        return false;
    pv_python_decode_name(pv_cursor_over(copy, size), contents.width, text);
    return true;
}
