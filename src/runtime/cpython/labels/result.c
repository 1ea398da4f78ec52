#include "runtime/cpython/labels/result.h"

#include <inttypes.h>

#include "base/hash.h"
#include "runtime/cpython/objects/literals.h"

struct decoding {
    struct pv_copied_value fields[PV_LABEL_FIELDS];
    struct pv_text *text;
    struct pv_found_labels found;
};

bool pv_result_next(struct pv_cursor *values, struct pv_copied_value *value)
{
    if (!PV_CURSOR_GET(values, &value->head) || value->head.size > PV_LABEL_VALUE_LIMIT)
        return false;
    value->bytes = pv_cursor_over(values->next, value->head.size);
    return pv_cursor_skip(values, (value->head.size + sizeof(__u64) - 1) & -sizeof(__u64));
}

static bool is_string(const struct pv_copied_value *value)
{
    return value->head.kind && value->head.kind <= PV_VALUE_WIDEST_STRING;
}

/* The lowest 128 bits of an int that is not negative; or 0. */
static unsigned __int128 natural_of(const struct pv_copied_value *value)
{
    unsigned __int128 number = 0;
    struct pv_cursor digits = value->bytes;
    uint32_t digit;
    for (unsigned shift = 0; value->head.kind == PV_VALUE_NATURAL && shift < 8 * sizeof(number) &&
                             PV_CURSOR_GET(&digits, &digit);
         shift += PV_LITERAL_DIGIT_BITS)
        number |= (unsigned __int128)digit << shift;
    return number;
}

uint64_t pv_result_task_number(const struct pv_copied_value *name)
{
    struct pv_cursor text = name->bytes;
    uint64_t number;
    if (name->head.kind != 1)
        return (uint64_t)natural_of(name);
    return pv_cursor_literal(&text, "Task-") && pv_cursor_number(&text, 10, &number) && !text.left
               ? number
               : 0;
}

static void add_string(const struct pv_copied_value *value, bool holds_bytes, struct pv_text *text)
{
    if (!is_string(value))
        return;
    unsigned width = value->head.kind;
    pv_python_decode_name(value->bytes, holds_bytes && width == 1 ? 0 : width, text);
    pv_text_add(text, value->head.is_cut ? "..." : "");
}

void pv_result_add_text(const struct pv_copied_value *value, struct pv_text *text)
{
    uint32_t digits[PV_LABEL_VALUE_LIMIT / sizeof(uint32_t)];
    struct pv_cursor bytes = value->bytes;
    double number;
    if (value->head.kind == PV_VALUE_NATURAL || value->head.kind == PV_VALUE_NEGATIVE) {
        size_t count = 0;
        while (count < PV_COUNT(digits) && PV_CURSOR_GET(&bytes, &digits[count]))
            count++;
        pv_text_add(text, value->head.kind == PV_VALUE_NEGATIVE ? "-" : "");
        pv_literal_integer(text, digits, count);
    } else if (value->head.kind == PV_VALUE_FLOAT && PV_CURSOR_GET(&bytes, &number)) {
        pv_literal_float(text, number);
    } else {
        add_string(value, false, text);
    }
}

static bool has_key(const struct decoding *decoding, const char *key)
{
    const char *next = pv_text_string(decoding->text) + decoding->found.start;
    for (uint32_t i = 0; i < 2 * decoding->found.count; i++, next += strlen(next) + 1)
        if (i % 2 == 0 && strcmp(next, key) == 0)
            return true;
    return false;
}

/* The value is to be appended between these two. One that is empty makes no label. */
static size_t begin_label(struct decoding *decoding, const char *key)
{
    size_t start = pv_text_length(decoding->text);
    pv_text_add_bytes(decoding->text, key, strlen(key) + 1);
    return start;
}

static void end_label(struct decoding *decoding, size_t start)
{
    struct pv_text *text = decoding->text;
    const char *key = pv_text_string(text) + start;
    if (!key[strlen(key) + 1] || has_key(decoding, key)) {
        pv_text_cut(text, start);
        return;
    }
    pv_text_add_bytes(text, "", 1);
    decoding->found.count++;
}

/* Django's lack the first slash, and one that is a regular expression has a caret instead. */
static void add_route(struct pv_copied_value route, struct pv_text *text)
{
    uint32_t first = 0;
    if (pv_cursor_read_at(route.bytes, 0, &first, route.head.kind) &&
        (first == '/' || first == '^'))
        pv_cursor_skip(&route.bytes, route.head.kind);
    pv_text_add(text, "/");
    add_string(&route, false, text);
}

/* 0 if the token tells nothing, as False does, or a task's name that the program chose. */
static uint64_t hash_token(const struct pv_copied_value *token)
{
    if (token->head.kind == PV_VALUE_FLOAT || token->head.kind == PV_VALUE_BYTES)
        return pv_hash_bytes(token->bytes.next, token->bytes.left, 0);
    return pv_result_task_number(token);
}

static uint64_t fingerprint_of(const struct decoding *decoding, const struct pv_framework *row,
                               uint64_t frame)
{
    const struct pv_cursor *name = &decoding->fields[PV_LABEL_NAME].bytes;
    if (row->has_unique_name)
        return decoding->fields[PV_LABEL_NAME].head.is_cut
                   ? 0
                   : pv_hash_bytes(name->next, name->left, 0) | 1;
    uint64_t first = hash_token(&decoding->fields[PV_LABEL_TOKEN]);
    uint64_t second = row->queries[PV_LABEL_SECOND_TOKEN]
                          ? hash_token(&decoding->fields[PV_LABEL_SECOND_TOKEN])
                          : 1;
    return first && second ? pv_hash_pair(pv_hash_pair(frame, first), second) | 1 : 0;
}

/* Under ASGI a path starts with its prefix, except in older servers and routers. */
static bool has_prefix(const struct pv_copied_value *path, const struct pv_copied_value *prefix)
{
    return path->head.kind == prefix->head.kind && path->bytes.left >= prefix->bytes.left &&
           memcmp(path->bytes.next, prefix->bytes.next, prefix->bytes.left) == 0;
}

static void add_request(struct decoding *decoding, const struct pv_planner *planner,
                        const struct pv_label_result *result)
{
    const struct pv_framework *row = planner->anchors[result->anchor - 1].framework;
    const struct pv_copied_value *fields = decoding->fields;
    struct pv_text *text = decoding->text;
    bool has_path = row->queries[PV_LABEL_PATH];
    bool has_route = has_path && is_string(&fields[PV_LABEL_ROUTE]);
    if (!is_string(&fields[PV_LABEL_NAME]) ||
        (has_path && (planner->refuses_paths || !(has_route || is_string(&fields[PV_LABEL_PATH])))))
        return;
    size_t start = begin_label(decoding, PV_REQUEST_KEY);
    add_string(&fields[PV_LABEL_NAME], false, text);
    pv_text_add(text, has_path ? " " : "");
    if (has_route) {
        add_string(&fields[PV_LABEL_ROUTE_PREFIX], row->is_wsgi, text);
        add_route(fields[PV_LABEL_ROUTE], text);
    } else if (has_path) {
        if (row->is_wsgi || !has_prefix(&fields[PV_LABEL_PATH], &fields[PV_LABEL_PATH_PREFIX]))
            add_string(&fields[PV_LABEL_PATH_PREFIX], row->is_wsgi, text);
        add_string(&fields[PV_LABEL_PATH], row->is_wsgi, text);
    }
    end_label(decoding, start);
    decoding->found.is_path = has_path && !has_route;
    decoding->found.fingerprint = fingerprint_of(decoding, row, result->frame);
    decoding->found.may_recur = row->may_recur;
}

static void add_plain(struct decoding *decoding, const char *key, enum pv_label_field field)
{
    size_t start = begin_label(decoding, key);
    pv_result_add_text(&decoding->fields[field], decoding->text);
    end_label(decoding, start);
}

static void add_span(struct decoding *decoding)
{
    unsigned __int128 trace = natural_of(&decoding->fields[PV_LABEL_TRACE_ID]);
    uint64_t span = (uint64_t)natural_of(&decoding->fields[PV_LABEL_SPAN_ID]);
    if (!trace || !span)
        return;
    size_t start = begin_label(decoding, "trace_id");
    pv_text_printf(decoding->text, "%016" PRIx64 "%016" PRIx64, (uint64_t)(trace >> 64),
                   (uint64_t)trace);
    end_label(decoding, start);
    start = begin_label(decoding, "span_id");
    pv_text_printf(decoding->text, "%016" PRIx64, span);
    end_label(decoding, start);
    add_plain(decoding, "span", PV_LABEL_SPAN);
}

struct pv_found_labels pv_result_decode(const struct pv_planner *planner,
                                        const struct pv_label_result *result,
                                        struct pv_cursor values, struct pv_text *text)
{
    struct decoding decoding = {.text = text, .found.start = pv_text_length(text)};
    for (struct pv_copied_value value; pv_result_next(&values, &value);)
        if (value.head.field < PV_LABEL_FIELDS)
            decoding.fields[value.head.field] = value;
    if (result->anchor && result->anchor <= planner->compiler.plan->anchor_count)
        add_request(&decoding, planner, result);
    add_span(&decoding);
    for (size_t i = 0; i < planner->options->variable_count; i++)
        add_plain(&decoding, planner->options->variables[i], PV_LABEL_FIRST_VARIABLE + i);
    return decoding.found;
}
