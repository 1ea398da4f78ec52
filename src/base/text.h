/* A growable string, and the escaping that keeps untrusted text harmless in each kind of output.
 *
 * The text owns its bytes and always has a NUL after them. It may also hold binary data. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/array.h"

/* All zeros is the empty string. */
struct pv_text {
    PV_ARRAY(char) bytes;
};

/* Every style gives valid UTF-8: a byte that is not part of a character becomes `\xNN`. */
enum pv_escape {
    PV_ESCAPE_NOTHING,   /* nothing else is escaped */
    PV_ESCAPE_TERMINAL,  /* also controls, line separators and direction marks, as \xNN or \uNNNN */
    PV_ESCAPE_COLLAPSED, /* as for the terminal, and `;`, the frame separator */
    PV_ESCAPE_XML,       /* as for the terminal, and markup characters as entities */
    PV_ESCAPE_JSON,      /* the inside of a JSON string, which is also safe in a <script> */
};

void pv_text_add(struct pv_text *text, const char *string);
void pv_text_add_bytes(struct pv_text *text, const void *bytes, size_t size);
PV_PRINTF(2, 3) void pv_text_printf(struct pv_text *text, const char *format, ...);
void pv_text_add_escaped(struct pv_text *text, const char *string, enum pv_escape style);

/* Appends a code point as UTF-8. NUL, surrogates and values past Unicode become escapes, as with
 * pv_text_spell_out(). */
void pv_text_add_code_point(struct pv_text *text, uint32_t code_point);

/* For text that holds binary data. Appends what pv_cursor_varint() reads. */
void pv_text_add_varint(struct pv_text *text, uint64_t value);

/* Appends a code point as \xNN, \uNNNN or \UNNNNNNNN. */
void pv_text_spell_out(struct pv_text *text, uint32_t code_point);

/* Valid until the text next changes. */
const char *pv_text_string(const struct pv_text *text);

static inline size_t pv_text_length(const struct pv_text *text)
{
    return text->bytes.count;
}

/* Keeps the first `length` bytes, and the memory. */
void pv_text_cut(struct pv_text *text, size_t length);
void pv_text_release(struct pv_text *text);

/* The part of a path after its last slash. */
const char *pv_base_name(const char *path);

/* A stdio stream that appends to `text`. The text is complete after fclose(), which cannot fail. */
FILE *pv_text_stream_open(struct pv_text *text);

/* What follows `prefix` in `string`, or NULL if it does not start with it. */
const char *pv_after_prefix(const char *string, const char *prefix);
