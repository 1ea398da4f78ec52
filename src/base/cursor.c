#include "base/cursor.h"

bool pv_cursor_literal(struct pv_cursor *cursor, const char *literal)
{
    size_t length = strlen(literal);
    return length <= cursor->left && memcmp(cursor->next, literal, length) == 0 &&
           pv_cursor_skip(cursor, length);
}

bool pv_cursor_past(struct pv_cursor *cursor, const char *literal)
{
    size_t length = strlen(literal);
    const uint8_t *found =
        cursor->left ? memmem(cursor->next, cursor->left, literal, length) : NULL;
    return found && pv_cursor_skip(cursor, (size_t)(found - cursor->next) + length);
}

void pv_cursor_skip_blanks(struct pv_cursor *cursor)
{
    while (cursor->left && (*cursor->next == ' ' || *cursor->next == '\t'))
        pv_cursor_skip(cursor, 1);
}

static unsigned digit_value(uint8_t c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10U : UINT8_MAX;
}

bool pv_cursor_number(struct pv_cursor *cursor, unsigned base, uint64_t *value)
{
    struct pv_cursor rest = *cursor;
    pv_cursor_skip_blanks(&rest);
    size_t before = rest.left;
    uint64_t number = 0;
    for (unsigned digit; rest.left && (digit = digit_value(*rest.next)) < base;) {
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
        pv_cursor_skip(&rest, 1);
    }
    if (rest.left == before)
        return false;
    *cursor = rest;
    *value = number;
    return true;
}

bool pv_cursor_until(struct pv_cursor *cursor, char separator, struct pv_cursor *part)
{
    if (cursor->left == 0)
        return false;
    const uint8_t *found = memchr(cursor->next, separator, cursor->left);
    size_t length = found ? (size_t)(found - cursor->next) : cursor->left;
    *part = pv_cursor_over(cursor->next, length);
    return pv_cursor_skip(cursor, length + (found != NULL));
}

bool pv_cursor_literal_at_end(struct pv_cursor *cursor, const char *literal)
{
    size_t length = strlen(literal);
    if (length > cursor->left || memcmp(cursor->next + cursor->left - length, literal, length) != 0)
        return false;
    cursor->left -= length;
    return true;
}

bool pv_cursor_after_last(struct pv_cursor *cursor, char separator, struct pv_cursor *part)
{
    const uint8_t *found = cursor->left ? memrchr(cursor->next, separator, cursor->left) : NULL;
    if (!found)
        return false;
    size_t before = (size_t)(found - cursor->next);
    *part = pv_cursor_over(found + 1, cursor->left - before - 1);
    cursor->left = before;
    return true;
}
