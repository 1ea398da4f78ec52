#include "profile/view/source_encoding.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/embed.h"
#include "base/text.h"

PV_EMBED(pv_source_encodings, PV_ENCODINGS);

enum {
    CODING_LINES = 2, /* Python looks no further */
    FIRST_HIGH_BYTE = 0x80,
    HIGH_BYTES = 0x80,
};

/* Appends the name that follows "coding:" or "coding=", spelled as the table has it. */
static void read_name(struct pv_cursor comment, struct pv_text *name)
{
    while (!pv_cursor_literal(&comment, "coding:") && !pv_cursor_literal(&comment, "coding="))
        if (!pv_cursor_skip(&comment, 1))
            return;
    pv_cursor_skip_blanks(&comment);
    for (unsigned char byte; PV_CURSOR_GET(&comment, &byte);) {
        if (isalnum(byte))
            pv_text_printf(name, "%c", byte | ('a' - 'A'));
        else if (byte != '-' && byte != '_')
            return;
    }
}

static void find_name(const char *text, struct pv_text *name)
{
    struct pv_cursor rest = pv_cursor_over(text, strlen(text)), line;
    for (int i = 0; i < CODING_LINES && pv_cursor_until(&rest, '\n', &line); i++) {
        pv_cursor_literal_at_end(&line, "\r");
        pv_cursor_skip_blanks(&line);
        if (pv_text_length(name) || (line.left && !pv_cursor_literal(&line, "#")))
            return;
        read_name(line, name);
    }
}

/* Sets the UTF-8 of each high byte. */
static bool find_characters(const char *text, struct pv_cursor characters[HIGH_BYTES])
{
    PV_AUTO(pv_text) name = {0};
    find_name(text, &name);
    if (!pv_text_length(&name))
        return false;
    PV_AUTO_FREE char *word = pv_sprintf(" %s ", pv_text_string(&name));
    const char *found = strstr(pv_source_encodings, word);
    if (!found)
        return false;
    struct pv_cursor row = pv_cursor_over(found, strcspn(found, "\n")), names;
    pv_cursor_until(&row, '\t', &names);
    for (int i = 0; i < HIGH_BYTES; i++)
        pv_cursor_until(&row, '\t', &characters[i]);
    return true;
}

static bool is_utf8(const char *text)
{
    PV_AUTO(pv_text) escaped = {0};
    pv_text_add_escaped(&escaped, text, PV_ESCAPE_NOTHING);
    return pv_text_length(&escaped) == strlen(text);
}

char *pv_source_decode(const char *text)
{
    struct pv_cursor characters[HIGH_BYTES] = {0};
    if (!find_characters(text, characters) || is_utf8(text))
        return pv_strdup(text);
    PV_AUTO(pv_text) decoded = {0};
    for (; *text; text++) {
        int high = (unsigned char)*text - FIRST_HIGH_BYTE;
        if (high >= 0 && characters[high].left)
            pv_text_add_bytes(&decoded, characters[high].next, characters[high].left);
        else
            pv_text_add_bytes(&decoded, text, 1);
    }
    return pv_strdup(pv_text_string(&decoded));
}
