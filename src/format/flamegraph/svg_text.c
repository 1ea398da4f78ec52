#include "format/flamegraph/svg_text.h"

#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "format/io/escaped.h"

/* Fewer columns than these say nothing. web/flamegraph/caption.js has the same rules. */
enum {
    LEAST_NAME_COLUMNS = 3,
    LEAST_PLACE_COLUMNS = 14, /* of one that is cut, so that its line stays whole */
};

/* From U+3000 on, where the lead byte is 0xe3, most characters are twice as wide. */
static size_t columns_of_byte(unsigned char byte)
{
    bool continues_character = (byte & 0xc0) == 0x80;
    return continues_character ? 0 : byte >= 0xe3 ? 2 : 1;
}

static size_t columns_of(const char *text)
{
    size_t columns = 0;
    for (; *text; text++)
        columns += columns_of_byte((unsigned char)*text);
    return columns;
}

/* The size of the longest start of the text that fits, which must not be all of it. */
static size_t head_size(const char *text, size_t columns)
{
    size_t size = 0;
    for (size_t used = 0; (used += columns_of_byte((unsigned char)text[size])) <= columns;)
        size++;
    return size;
}

static const char *tail_of(const char *text, size_t columns)
{
    for (size_t left = columns_of(text); *text; text++) {
        size_t own = columns_of_byte((unsigned char)*text);
        if (own && left <= columns)
            break;
        left -= own;
    }
    return text;
}

void pv_svg_text_put_cut(FILE *out, const char *text, size_t columns)
{
    if (columns_of(text) <= columns) {
        pv_escaped_write(out, text, PV_ESCAPE_XML);
        return;
    }
    size_t kept = columns - 1;
    const char *tail = tail_of(text, 2 * kept / 5);
    PV_AUTO_FREE char *head = pv_strndup(text, head_size(text, kept - columns_of(tail)));
    pv_escaped_write(out, head, PV_ESCAPE_XML);
    fputs("…", out);
    pv_escaped_write(out, tail, PV_ESCAPE_XML);
}

void pv_svg_text_put_caption(FILE *out, const char *name, const char *mark, const char *place,
                             size_t columns)
{
    if (columns < LEAST_NAME_COLUMNS)
        return;
    pv_svg_text_put_cut(out, name, columns);

    size_t left = columns - PV_MIN(columns, columns_of(name));
    bool has_place = *place && (columns_of(mark) + columns_of(place) <= left ||
                                (!*mark && left >= LEAST_PLACE_COLUMNS));
    if (!has_place && (!*mark || columns_of(mark) > left))
        return;
    fputs("<tspan>", out);
    pv_escaped_write(out, mark, PV_ESCAPE_XML);
    pv_svg_text_put_cut(out, has_place ? place : "", left);
    fputs("</tspan>", out);
}
