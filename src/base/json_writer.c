#include "base/json_writer.h"

#include <math.h>

enum {
    FLUSH_SIZE = 32 * 1024,
    INDENT = 2,
};

static void flush(struct pv_json_writer *json)
{
    if (!json->out)
        return;
    fwrite(pv_text_string(&json->text), 1, pv_text_length(&json->text), json->out);
    pv_text_cut(&json->text, 0);
}

static inline void add_byte(struct pv_json_writer *json, char byte)
{
    char *bytes = PV_RESERVE(&json->text.bytes, json->text.bytes.count + 2);
    bytes[json->text.bytes.count++] = byte;
    bytes[json->text.bytes.count] = '\0';
}

/* Letters, digits and the punctuation around them in ASCII, which holds no markup or quote. */
static bool is_plain(char byte)
{
    return (byte >= '(' && byte <= ';') || (byte >= '?' && byte <= 'z' && byte != '\\');
}

static void add_quoted(struct pv_json_writer *json, const char *string)
{
    /* Keys, and the start of most names, need no escape. */
    size_t plain = 0;
    while (is_plain(string[plain]))
        plain++;
    add_byte(json, '"');
    pv_text_add_bytes(&json->text, string, plain);
    if (string[plain])
        pv_text_add_escaped(&json->text, string + plain, PV_ESCAPE_JSON);
    add_byte(json, '"');
}

static void start_line(struct pv_json_writer *json, unsigned depth)
{
    add_byte(json, '\n');
    for (unsigned i = 0; json->is_pretty && i < depth * INDENT; i++)
        add_byte(json, ' ');
}

static void begin_value(struct pv_json_writer *json, const char *key)
{
    if (pv_text_length(&json->text) >= FLUSH_SIZE)
        flush(json);
    if (json->has_sibling)
        add_byte(json, ',');
    if (json->depth && json->depth <= json->wrap_depth)
        start_line(json, json->depth);
    else if (json->has_sibling && json->is_pretty)
        add_byte(json, ' ');
    json->has_sibling = true;
    if (!key)
        return;
    add_quoted(json, key);
    add_byte(json, ':');
    if (json->is_pretty)
        add_byte(json, ' ');
}

static void begin(struct pv_json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    add_byte(json, bracket);
    json->depth++;
    json->has_sibling = false;
}

static void end(struct pv_json_writer *json, char bracket)
{
    if (json->has_sibling && json->depth <= json->wrap_depth)
        start_line(json, json->depth - 1);
    add_byte(json, bracket);
    json->has_sibling = true;
    if (--json->depth || !json->out)
        return;
    add_byte(json, '\n');
    flush(json);
}

void pv_json_begin_object(struct pv_json_writer *json, const char *key)
{
    begin(json, key, '{');
}

void pv_json_end_object(struct pv_json_writer *json)
{
    end(json, '}');
}

void pv_json_begin_array(struct pv_json_writer *json, const char *key)
{
    begin(json, key, '[');
}

void pv_json_end_array(struct pv_json_writer *json)
{
    end(json, ']');
}

void pv_json_put_string(struct pv_json_writer *json, const char *key, const char *string)
{
    begin_value(json, key);
    add_quoted(json, string);
}

void pv_json_put_string_or_null(struct pv_json_writer *json, const char *key, const char *string)
{
    if (string && *string)
        pv_json_put_string(json, key, string);
    else
        pv_json_put_null(json, key);
}

/* printf() would be most of the cost of a large report. */
static void add_digits(struct pv_json_writer *json, uint64_t number)
{
    char digits[sizeof("18446744073709551615")];
    size_t start = sizeof(digits);
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    pv_text_add_bytes(&json->text, digits + start, sizeof(digits) - start);
}

void pv_json_put_uint(struct pv_json_writer *json, const char *key, uint64_t number)
{
    begin_value(json, key);
    add_digits(json, number);
}

void pv_json_put_int(struct pv_json_writer *json, const char *key, int64_t number)
{
    begin_value(json, key);
    if (number < 0)
        add_byte(json, '-');
    add_digits(json, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void pv_json_put_real(struct pv_json_writer *json, const char *key, double number, int decimals)
{
    begin_value(json, key);
    if (!isfinite(number))
        pv_text_add(&json->text, "null");
    else if (decimals < 0)
        pv_text_printf(&json->text, "%.16g", number);
    else
        pv_text_printf(&json->text, "%.*f", decimals, number);
}

void pv_json_put_encoded(struct pv_json_writer *json, const char *key, const char *encoded)
{
    begin_value(json, key);
    pv_text_add(&json->text, encoded);
}

void pv_json_put_bool(struct pv_json_writer *json, const char *key, bool value)
{
    pv_json_put_encoded(json, key, value ? "true" : "false");
}

void pv_json_put_null(struct pv_json_writer *json, const char *key)
{
    pv_json_put_encoded(json, key, "null");
}

void pv_json_restart(struct pv_json_writer *json)
{
    pv_text_cut(&json->text, 0);
    json->depth = 0;
    json->has_sibling = false;
}

void pv_json_writer_release(struct pv_json_writer *json)
{
    pv_text_release(&json->text);
}
