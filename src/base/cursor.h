/* A bounds-checked reader of untrusted bytes, binary or text. Every parser reads through one.
 *
 * A cursor does not own its bytes, and can be copied to look ahead. A call that fails, as a read
 * past the end does, returns false and leaves the cursor where it was. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct pv_cursor {
    const uint8_t *next;
    size_t left;
};

static inline struct pv_cursor pv_cursor_over(const void *bytes, size_t size)
{
    return (struct pv_cursor){bytes, size};
}

static inline bool pv_cursor_skip(struct pv_cursor *cursor, size_t size)
{
    if (size > cursor->left)
        return false;
    if (size)
        cursor->next += size;
    cursor->left -= size;
    return true;
}

static inline bool pv_cursor_read(struct pv_cursor *cursor, void *out, size_t size)
{
    if (size > cursor->left)
        return false;
    if (size)
        memcpy(out, cursor->next, size);
    return pv_cursor_skip(cursor, size);
}

/* Reads one value of the type that `out` points to, in this machine's byte order. */
#define PV_CURSOR_GET(cursor, out) pv_cursor_read(cursor, out, sizeof(*(out)))

/* The same at an offset from the cursor, which stays where it is. */
#define PV_CURSOR_GET_AT(cursor, offset, out) pv_cursor_read_at(cursor, offset, out, sizeof(*(out)))

static inline bool pv_cursor_read_at(struct pv_cursor cursor, size_t offset, void *out, size_t size)
{
    return pv_cursor_skip(&cursor, offset) && pv_cursor_read(&cursor, out, size);
}

/* An unsigned LEB128 number, which is also protobuf's varint. Fails past 64 bits. */
static inline bool pv_cursor_varint(struct pv_cursor *cursor, uint64_t *value)
{
    const size_t longest = 10;
    uint64_t number = 0;
    for (size_t i = 0; i < cursor->left && i < longest; i++) {
        uint64_t byte = cursor->next[i];
        number |= (byte & 0x7f) << (7 * i);
        if (byte < (i + 1 < longest ? 0x80 : 2)) {
            *value = number;
            return pv_cursor_skip(cursor, i + 1);
        }
    }
    return false;
}

/* Moves past `literal`, if that is what comes next. */

bool pv_cursor_literal(struct pv_cursor *cursor, const char *literal);

/* Moves past the first `literal`, wherever that is. */
bool pv_cursor_past(struct pv_cursor *cursor, const char *literal);

/* Digits in base 10 or 16, after any spaces or tabs. Fails on overflow. */
bool pv_cursor_number(struct pv_cursor *cursor, unsigned base, uint64_t *value);

/* Sets `part` to what lies before the next `separator`, or to all the rest, and moves past both.
 * Fails only if nothing is left. */
bool pv_cursor_until(struct pv_cursor *cursor, char separator, struct pv_cursor *part);

void pv_cursor_skip_blanks(struct pv_cursor *cursor);

/* These two cut from the end. The second sets `part` to what follows the last `separator` and keeps
 * what is before it; it fails if there is no separator. */
bool pv_cursor_literal_at_end(struct pv_cursor *cursor, const char *literal);
bool pv_cursor_after_last(struct pv_cursor *cursor, char separator, struct pv_cursor *part);
