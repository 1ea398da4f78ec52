#include "push/otlp_dictionary.h"

#include "format/pprof/protobuf.h"
#include "profile/model/labels.h"

enum table {
    MAPPINGS = 1,
    LOCATIONS,
    FUNCTIONS,
    LINKS,
    STRINGS,
    ATTRIBUTES,
    STACKS,
};

enum {
    MAPPING_FILE = 4,
    MAPPING_ATTRIBUTES = 5,
    LOCATION_MAPPING = 1,
    LOCATION_LINES = 3,
    LOCATION_ATTRIBUTES = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 1,
    FUNCTION_FILE = 3,
    FUNCTION_FIRST_LINE = 4,
    LINK_TRACE = 1,
    LINK_SPAN = 2,
    ATTRIBUTE_KEY = 1,
    ATTRIBUTE_VALUE = 2,
    ATTRIBUTE_UNIT = 3,
    STACK_LOCATIONS = 1,
    VALUE_STRING = 1,
    VALUE_INTEGER = 3,
    VALUE_ARRAY = 5,
    ARRAY_VALUES = 1,
};

/* The values of the attribute profile.frame.type. */
static const char *const frame_types[PV_FRAME_KIND_COUNT] = {
    [PV_FRAME_PYTHON] = "cpython", [PV_FRAME_NATIVE] = "native",   [PV_FRAME_KERNEL] = "kernel",
    [PV_FRAME_JAVA] = "jvm",       [PV_FRAME_JAVASCRIPT] = "v8js", [PV_FRAME_RUBY] = "ruby",
};

static uint32_t index_of(struct pv_otlp_dictionary *dictionary, enum table table,
                         const struct pv_text *entry)
{
    const char *bytes = pv_text_string(entry);
    uint32_t next = pv_intern_count(&dictionary->tables[table]);
    uint32_t index = pv_intern_add(&dictionary->tables[table], bytes, pv_text_length(entry));
    if (index == next)
        pv_wire_put_bytes(&dictionary->fields, table, bytes, pv_text_length(entry));
    return index;
}

uint32_t pv_otlp_dictionary_string(struct pv_otlp_dictionary *dictionary, const char *string)
{
    PV_AUTO(pv_text) entry = {0};
    pv_text_add_escaped(&entry, string, PV_ESCAPE_NOTHING);
    return index_of(dictionary, STRINGS, &entry);
}

static void put_string(struct pv_otlp_dictionary *dictionary, struct pv_text *entry, uint32_t field,
                       pv_string_id id)
{
    pv_wire_put_number(
        entry, field,
        pv_otlp_dictionary_string(dictionary, pv_profile_string(dictionary->profile, id)));
}

void pv_otlp_put_value(struct pv_text *out, uint32_t field, const char *string)
{
    size_t value = pv_wire_begin(out, field);
    pv_wire_put_string(out, VALUE_STRING, string);
    pv_wire_end(out, value);
}

static uint32_t attribute_of(struct pv_otlp_dictionary *dictionary, const char *key,
                             const char *value)
{
    PV_AUTO(pv_text) entry = {0};
    pv_wire_put_number(&entry, ATTRIBUTE_KEY, pv_otlp_dictionary_string(dictionary, key));
    pv_otlp_put_value(&entry, ATTRIBUTE_VALUE, value);
    return index_of(dictionary, ATTRIBUTES, &entry);
}

static void put_label_value(const struct pv_profile *profile, struct pv_text *out, uint32_t field,
                            const struct pv_label *label)
{
    if (label->text) {
        pv_otlp_put_value(out, field, pv_profile_string(profile, label->text));
        return;
    }
    /* A member of a oneof is written even if it is 0. */
    size_t value = pv_wire_begin(out, field);
    pv_wire_put_varint(out, VALUE_INTEGER << PV_WIRE_TYPE_BITS | PV_WIRE_VARINT);
    pv_wire_put_varint(out, (uint64_t)label->number);
    pv_wire_end(out, value);
}

/* A sample's keys must be unique, so several labels of one key become an array. */
static uint32_t attribute_of_labels(struct pv_otlp_dictionary *dictionary,
                                    const struct pv_label *labels, size_t count)
{
    PV_AUTO(pv_text) entry = {0};
    put_string(dictionary, &entry, ATTRIBUTE_KEY, labels->key);
    if (count == 1) {
        put_label_value(dictionary->profile, &entry, ATTRIBUTE_VALUE, labels);
    } else {
        size_t value = pv_wire_begin(&entry, ATTRIBUTE_VALUE);
        size_t array = pv_wire_begin(&entry, VALUE_ARRAY);
        for (size_t i = 0; i < count; i++)
            put_label_value(dictionary->profile, &entry, ARRAY_VALUES, &labels[i]);
        pv_wire_end(&entry, array);
        pv_wire_end(&entry, value);
    }
    put_string(dictionary, &entry, ATTRIBUTE_UNIT, labels->unit);
    return index_of(dictionary, ATTRIBUTES, &entry);
}

/* Whether the label has this key, and its text is the digits of an id of this size. */
static bool read_id(const struct pv_profile *profile, const struct pv_label *label, const char *key,
                    uint8_t *id, size_t size)
{
    const char *digits = pv_profile_string(profile, label->text);
    if (strcmp(pv_profile_string(profile, label->key), key) != 0 || strlen(digits) != 2 * size ||
        strspn(digits, "0123456789abcdefABCDEF") != 2 * size)
        return false;
    for (size_t i = 0; i < size; i++)
        id[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    return true;
}

struct span {
    uint8_t trace_id[16], span_id[8];
};

/* Takes the ids out of the labels, as a receiver may make a series of each attribute. False, and
 * they stay, if there is no trace id. */
static bool take_span(const struct pv_profile *profile, struct pv_labels *labels, struct span *span)
{
    struct pv_labels others = {0};
    bool has_trace = false;
    *span = (struct span){0};
    for (const struct pv_label *label = labels->items; label < labels->items + labels->count;
         label++) {
        if (read_id(profile, label, "trace_id", span->trace_id, sizeof(span->trace_id)))
            has_trace = true;
        else if (!read_id(profile, label, "span_id", span->span_id, sizeof(span->span_id)))
            pv_labels_add(&others, *label);
    }
    if (has_trace)
        *labels = others;
    return has_trace;
}

/* Some decoders insist on the lengths of the ids, even in the table's empty first entry. */
static uint32_t link_of(struct pv_otlp_dictionary *dictionary, const struct span *span)
{
    PV_AUTO(pv_text) entry = {0};
    pv_wire_put_bytes(&entry, LINK_TRACE, span->trace_id, sizeof(span->trace_id));
    pv_wire_put_bytes(&entry, LINK_SPAN, span->span_id, sizeof(span->span_id));
    return index_of(dictionary, LINKS, &entry);
}

uint32_t pv_otlp_dictionary_link(struct pv_otlp_dictionary *dictionary, pv_label_set_id labels)
{
    struct pv_labels set = pv_labels_get(dictionary->profile, labels);
    struct span span;
    return take_span(dictionary->profile, &set, &span) ? link_of(dictionary, &span) : 0;
}

void pv_otlp_dictionary_put_attributes(struct pv_otlp_dictionary *dictionary,
                                       const struct pv_total *total, struct pv_text *out)
{
    struct pv_labels labels = pv_labels_get(dictionary->profile, total->labels);
    take_span(dictionary->profile, &labels, &(struct span){0});
    for (size_t first = 0, end = 0; first < labels.count; first = end) {
        while (end < labels.count && labels.items[end].key == labels.items[first].key)
            end++;
        pv_wire_put_varint(out, attribute_of_labels(dictionary, &labels.items[first], end - first));
    }
    if (!total->link)
        return;
    PV_AUTO(pv_text) text = {0};
    pv_captions_join(&dictionary->captions,
                     pv_profile_link(dictionary->profile, total->link)->stack,
                     PV_LONGEST_LABEL_TEXT, &text);
    pv_wire_put_varint(out,
                       attribute_of(dictionary, "pitviper.linked_stack", pv_text_string(&text)));
}

static uint32_t mapping_of(struct pv_otlp_dictionary *dictionary, const struct pv_frame *frame)
{
    PV_AUTO(pv_text) entry = {0};
    put_string(dictionary, &entry, MAPPING_FILE, frame->module);
    if (frame->build_id)
        pv_wire_put_number(&entry, MAPPING_ATTRIBUTES,
                           attribute_of(dictionary, "process.executable.build_id.gnu",
                                        pv_profile_string(dictionary->profile, frame->build_id)));
    return index_of(dictionary, MAPPINGS, &entry);
}

static uint32_t function_of(struct pv_otlp_dictionary *dictionary, const struct pv_frame *frame)
{
    PV_AUTO(pv_text) entry = {0};
    put_string(dictionary, &entry, FUNCTION_NAME, frame->name);
    put_string(dictionary, &entry, FUNCTION_FILE, frame->file);
    pv_wire_put_number(&entry, FUNCTION_FIRST_LINE, (uint64_t)frame->first_line);
    return index_of(dictionary, FUNCTIONS, &entry);
}

static uint32_t location_of(struct pv_otlp_dictionary *dictionary, const struct pv_frame *frame)
{
    PV_AUTO(pv_text) entry = {0};
    pv_wire_put_number(&entry, LOCATION_MAPPING, mapping_of(dictionary, frame));
    size_t line = pv_wire_begin(&entry, LOCATION_LINES);
    pv_wire_put_number(&entry, LINE_FUNCTION, function_of(dictionary, frame));
    pv_wire_put_number(&entry, LINE_NUMBER, (uint64_t)frame->line);
    pv_wire_end(&entry, line);
    if (frame_types[frame->kind])
        pv_wire_put_number(
            &entry, LOCATION_ATTRIBUTES,
            attribute_of(dictionary, "profile.frame.type", frame_types[frame->kind]));
    return index_of(dictionary, LOCATIONS, &entry);
}

uint32_t pv_otlp_dictionary_stack(struct pv_otlp_dictionary *dictionary, pv_stack_id stack)
{
    const struct pv_profile *profile = dictionary->profile;
    if (!stack)
        return 0;
    PV_AUTO(pv_text) entry = {0};
    size_t list = pv_wire_begin(&entry, STACK_LOCATIONS);
    for (; stack; stack = profile->stacks.items[stack].caller) {
        pv_frame_id frame = profile->stacks.items[stack].frame;
        uint64_t *location = pv_map_slot(&dictionary->locations, frame);
        *location = *location ?: location_of(dictionary, pv_profile_frame(profile, frame));
        pv_wire_put_varint(&entry, *location);
    }
    pv_wire_end(&entry, list);
    return index_of(dictionary, STACKS, &entry);
}

/* Every table starts with an empty entry. */
void pv_otlp_dictionary_init(struct pv_otlp_dictionary *dictionary,
                             const struct pv_profile *profile)
{
    *dictionary = (struct pv_otlp_dictionary){.profile = profile};
    pv_captions_init(&dictionary->captions, profile, &(struct pv_view){0}, PV_ESCAPE_COLLAPSED);
    for (enum table table = MAPPINGS; table <= STACKS; table++)
        if (table == LINKS)
            link_of(dictionary, &(struct span){0});
        else
            index_of(dictionary, table, &(struct pv_text){0});
}

void pv_otlp_dictionary_release(struct pv_otlp_dictionary *dictionary)
{
    pv_text_release(&dictionary->fields);
    for (int i = 0; i < PV_OTLP_TABLE_COUNT; i++)
        pv_intern_release(&dictionary->tables[i]);
    pv_map_release(&dictionary->locations);
    pv_captions_release(&dictionary->captions);
}
