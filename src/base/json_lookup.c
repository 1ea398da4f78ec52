#include "base/json_lookup.h"

#include <jansson.h>

enum {
    LONGEST_ESCAPE = 6 /* \u0041 */
};

static void skip_separators(struct pv_cursor *text)
{
    for (char letter; PV_CURSOR_GET_AT(*text, 0, &letter) && letter && strchr(" \t\r\n,:", letter);)
        pv_cursor_skip(text, 1);
}

static bool skip_rest_of_string(struct pv_cursor *text)
{
    for (char letter; PV_CURSOR_GET(text, &letter);) {
        if (letter == '"')
            return true;
        if (letter == '\\')
            pv_cursor_skip(text, 1);
    }
    return false;
}

static bool skip_value(struct pv_cursor *text)
{
    size_t depth = 0;
    for (char letter; PV_CURSOR_GET_AT(*text, 0, &letter);) {
        bool closes = letter == ']' || letter == '}';
        if (!depth && (closes || letter == ','))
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

struct pv_cursor pv_json_lookup_next(struct pv_cursor *items)
{
    skip_separators(items);
    struct pv_cursor value = *items;
    value.left = skip_value(items) ? value.left - items->left : 0;
    return value;
}

struct pv_cursor pv_json_lookup_member(struct pv_cursor object, const char *key)
{
    struct pv_cursor members = inside(object, "{");
    for (struct pv_cursor name; (name = pv_json_lookup_next(&members)).left;) {
        struct pv_cursor value = pv_json_lookup_next(&members);
        if (pv_cursor_literal(&name, "\"") && pv_cursor_literal(&name, key) && name.left == 1)
            return value;
    }
    return (struct pv_cursor){0};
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
