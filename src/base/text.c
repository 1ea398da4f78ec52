#include "base/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

enum {
    LAST_CODE_POINT = 0x10ffff
};

void pv_text_add_bytes(struct pv_text *text, const void *bytes, size_t size)
{
    PV_RESERVE(&text->bytes, text->bytes.count + size + 1);
    if (size)
        memcpy(text->bytes.items + text->bytes.count, bytes, size);
    text->bytes.count += size;
    text->bytes.items[text->bytes.count] = '\0';
}

void pv_text_add(struct pv_text *text, const char *string)
{
    pv_text_add_bytes(text, string, strlen(string));
}

void pv_text_add_varint(struct pv_text *text, uint64_t value)
{
    const size_t longest = 10;
    char *bytes = PV_RESERVE(&text->bytes, text->bytes.count + longest + 1);
    for (; value >= 0x80; value >>= 7)
        bytes[text->bytes.count++] = (char)(value | 0x80);
    bytes[text->bytes.count++] = (char)value;
    bytes[text->bytes.count] = '\0';
}

void pv_text_printf(struct pv_text *text, const char *format, ...)
{
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof(small), format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof(small)) {
        pv_text_add_bytes(text, small, (size_t)length);
        return;
    }
    va_start(arguments, format);
    PV_AUTO_FREE char *large = pv_vsprintf(format, arguments);
    va_end(arguments);
    pv_text_add(text, large);
}

static bool is_character(uint32_t code_point)
{
    return code_point <= LAST_CODE_POINT && (code_point < 0xd800 || code_point > 0xdfff);
}

void pv_text_spell_out(struct pv_text *text, uint32_t code_point)
{
    if (code_point <= 0xff)
        pv_text_printf(text, "\\x%02x", code_point);
    else if (code_point <= 0xffff)
        pv_text_printf(text, "\\u%04x", code_point);
    else
        pv_text_printf(text, "\\U%08x", code_point);
}

void pv_text_add_code_point(struct pv_text *text, uint32_t code_point)
{
    static const uint8_t lead_marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (code_point == 0 || !is_character(code_point)) {
        pv_text_spell_out(text, code_point);
        return;
    }
    size_t size = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    uint8_t bytes[4];
    for (size_t i = size - 1; i > 0; i--, code_point >>= 6)
        bytes[i] = 0x80 | (code_point & 0x3f);
    bytes[0] = lead_marks[size] | (uint8_t)code_point;
    pv_text_add_bytes(text, bytes, size);
}

/* The size of the character at `bytes`, or 0 if there is none. A NUL ends any sequence. */
static size_t decode(const uint8_t *bytes, uint32_t *code_point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = bytes[0];
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint32_t value = lead & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    *code_point = value;
    return value >= least[size] && is_character(value) ? size : 0;
}

/* Characters that move the cursor, end a line, reorder what follows, or that XML forbids. */
static bool is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

static bool is_markup(uint32_t c)
{
    return c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
}

/* Appends the character's escape. False if it needs none in this style. */
static bool add_escape(struct pv_text *text, uint32_t c, enum pv_escape style)
{
    if (style == PV_ESCAPE_NOTHING)
        return false;
    if (style == PV_ESCAPE_JSON) {
        if (c == '"' || c == '\\')
            pv_text_printf(text, "\\%c", (char)c);
        else if (is_control(c) || is_markup(c))
            pv_text_printf(text, "\\u%04x", c);
        else
            return false;
    } else if (is_control(c) || (style == PV_ESCAPE_COLLAPSED && c == ';')) {
        pv_text_spell_out(text, c);
    } else if (style == PV_ESCAPE_XML && is_markup(c)) {
        pv_text_printf(text, "&#%u;", c);
    } else {
        return false;
    }
    return true;
}

void pv_text_add_escaped(struct pv_text *text, const char *string, enum pv_escape style)
{
    for (const uint8_t *next = (const uint8_t *)string; *next;) {
        uint32_t code_point = 0;
        size_t size = decode(next, &code_point);
        if (size == 0) {
            if (style == PV_ESCAPE_JSON)
                pv_text_add(text, "\\");
            pv_text_spell_out(text, *next);
            size = 1;
        } else if (!add_escape(text, code_point, style)) {
            pv_text_add_bytes(text, next, size);
        }
        next += size;
    }
}

const char *pv_text_string(const struct pv_text *text)
{
    return text->bytes.items ? text->bytes.items : "";
}

void pv_text_cut(struct pv_text *text, size_t length)
{
    if (length >= text->bytes.count)
        return;
    text->bytes.count = length;
    text->bytes.items[length] = '\0';
}

void pv_text_release(struct pv_text *text)
{
    PV_ARRAY_RELEASE(&text->bytes);
}

const char *pv_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static ssize_t take_bytes(void *text, const char *bytes, size_t size)
{
    pv_text_add_bytes(text, bytes, size);
    return (ssize_t)size;
}

FILE *pv_text_stream_open(struct pv_text *text)
{
    FILE *stream = fopencookie(text, "w", (cookie_io_functions_t){.write = take_bytes});
    if (!stream)
        pv_out_of_memory();
    return stream;
}

const char *pv_after_prefix(const char *string, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}
