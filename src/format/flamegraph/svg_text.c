#include "format/flamegraph/svg_text.h"

#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "format/io/escaped.h"

/* Fewer columns than these say nothing. web/flamegraph.js cuts captions by the same rules. */
enum {
    LEAST_STRONG_COLUMNS = 3,
    LEAST_FAINT_COLUMNS = 7,
};

/* From U+3000 on, where the lead byte is 0xe3, most characters are twice as wide. */
static size_t columns_of_byte(unsigned char byte)
{
    bool continues_character = (byte & 0xc0) == 0x80;
    return continues_character ? 0 : byte >= 0xe3 ? 2 : 1;
}

static size_t columns_of(const char *text, size_t size)
{
    size_t columns = 0;
    for (size_t i = 0; i < size; i++)
        columns += columns_of_byte((unsigned char)text[i]);
    return columns;
}

static void put_part(FILE *out, const char *text, size_t size, size_t columns)
{
    bool is_cut = columns_of(text, size) > columns;
    if (is_cut) {
        size = 0;
        for (size_t used = 0; (used += columns_of_byte((unsigned char)text[size])) < columns;)
            size++;
    }
    PV_AUTO_FREE char *kept = pv_strndup(text, size);
    pv_escaped_write(out, kept, PV_ESCAPE_XML);
    if (is_cut)
        fputs("…", out);
}

void pv_svg_text_put(FILE *out, const char *text, size_t strong_size, size_t columns)
{
    size_t strong_columns = columns_of(text, strong_size);
    if (columns < LEAST_STRONG_COLUMNS)
        return;
    put_part(out, text, strong_size, columns);

    const char *faint = text + strong_size;
    if (*faint && columns >= strong_columns + LEAST_FAINT_COLUMNS) {
        fputs("<tspan>", out);
        put_part(out, faint, strlen(faint), columns - strong_columns);
        fputs("</tspan>", out);
    }
}
