#include "base/json_lookup.h"

#include <jansson.h>
#include <math.h>

enum {
    LONGEST_ESCAPE = 6, /* \u0041 */
    LONGEST_NUMBER = 63,
};

static bool is_space(char letter)
{
    return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

static void skip_separators(struct pv_cursor *text)
{
    for (char letter; PV_CURSOR_GET_AT(*text, 0, &letter) &&
                      (letter == ',' || letter == ':' || is_space(letter));)
        pv_cursor_skip(text, 1);
}

/* A quote ends it unless an odd number of backslashes comes before. */
static bool skip_rest_of_string(struct pv_cursor *text)
{
    for (const uint8_t *quote; text->left && (quote = memchr(text->next, '"', text->left));) {
        size_t length = (size_t)(quote - text->next), plain = length;
        while (plain && text->next[plain - 1] == '\\')
            plain--;
        pv_cursor_skip(text, length + 1);
        if ((length - plain) % 2 == 0)
            return true;
    }
    pv_cursor_skip(text, text->left);
    return false;
}

static bool skip_value(struct pv_cursor *text)
{
    size_t depth = 0;
    for (char letter; PV_CURSOR_GET_AT(*text, 0, &letter);) {
        bool closes = letter == ']' || letter == '}';
        if (!depth && (closes || letter == ',' || is_space(letter)))
            return true;
        pv_cursor_skip(text, 1);
        if (letter == '"' && !skip_rest_of_string(text))
            return false;
        depth = depth + (letter == '[' || letter == '{') - closes;
        if (!depth && (closes || letter == '"'))
            return true;
    }
    return false;
}

static struct pv_cursor inside(struct pv_cursor value, const char *bracket)
{
    skip_separators(&value);
    return pv_cursor_literal(&value, bracket) ? value : (struct pv_cursor){0};
}

struct pv_cursor pv_json_lookup_items(struct pv_cursor array)
{
    return inside(array, "[");
}

struct pv_cursor pv_json_lookup_pairs(struct pv_cursor object)
{
    return inside(object, "{");
}

struct pv_cursor pv_json_lookup_next(struct pv_cursor *items)
{
    skip_separators(items);
    struct pv_cursor value = *items;
    value.left = skip_value(items) ? value.left - items->left : 0;
    return value;
}

struct pv_cursor pv_json_lookup_member(struct pv_cursor object, const char *key)
{
    struct pv_cursor members = pv_json_lookup_pairs(object);
    for (struct pv_cursor name; (name = pv_json_lookup_next(&members)).left;) {
        struct pv_cursor value = pv_json_lookup_next(&members);
        if (pv_json_lookup_equals(name, key))
            return value;
    }
    return (struct pv_cursor){0};
}

bool pv_json_lookup_members(struct pv_cursor object, const char *const *keys, size_t count,
                            struct pv_cursor *values)
{
    memset(values, 0, count * sizeof(*values));
    struct pv_cursor members = pv_json_lookup_pairs(object);
    for (struct pv_cursor name; (name = pv_json_lookup_next(&members)).left;) {
        struct pv_cursor value = pv_json_lookup_next(&members);
        char initial = '\0';
        PV_CURSOR_GET_AT(name, 1, &initial);
        for (size_t i = 0; i < count; i++)
            if (*keys[i] == initial && pv_json_lookup_equals(name, keys[i]))
                values[i] = value;
    }
    return pv_cursor_literal(&members, "}");
}

bool pv_json_lookup_string(struct pv_cursor value, char *out, size_t size)
{
    if (!inside(value, "\"").left || value.left > size * LONGEST_ESCAPE)
        return false;
    json_t *string = json_loadb((const char *)value.next, value.left, JSON_DECODE_ANY, NULL);
    size_t length = json_string_length(string);
    bool fits = length && length < size;
    if (fits)
        memcpy(out, json_string_value(string), length + 1);
    json_decref(string);
    return fits;
}

bool pv_json_lookup_text(struct pv_cursor value, struct pv_text *text)
{
    pv_text_cut(text, 0);
    struct pv_cursor spelling = value;
    if (!pv_cursor_literal(&spelling, "\"") || !pv_cursor_literal_at_end(&spelling, "\""))
        return false;
    json_auto_t *string =
        memchr(spelling.next, '\\', spelling.left)
            ? json_loadb((const char *)value.next, value.left, JSON_DECODE_ANY, NULL)
            : NULL;
    if (string)
        spelling = pv_cursor_over(json_string_value(string), json_string_length(string));
    pv_text_add_bytes(text, spelling.next, spelling.left);
    return true;
}

bool pv_json_lookup_equals(struct pv_cursor value, const char *string)
{
    return pv_cursor_literal(&value, "\"") && pv_cursor_literal(&value, string) && value.left == 1;
}

bool pv_json_lookup_is_true(struct pv_cursor value)
{
    return pv_cursor_literal(&value, "true");
}

bool pv_json_lookup_uint(struct pv_cursor value, uint64_t *number)
{
    uint64_t digits;
    if (!pv_cursor_number(&value, 10, &digits))
        return false;
    if (value.left && (!pv_cursor_literal(&value, ".0") || value.left))
        return false;
    *number = digits;
    return true;
}

bool pv_json_lookup_real(struct pv_cursor value, double *number)
{
    char digits[LONGEST_NUMBER + 1] = "", *end;
    if (value.left > LONGEST_NUMBER || !pv_cursor_read(&value, digits, value.left))
        return false;
    double real = strtod(digits, &end);
    if (end == digits || *end || !isfinite(real))
        return false;
    *number = real;
    return true;
}
