#include "runtime/cpython/heap/names.h"

#include <ctype.h>

#include "runtime/cpython/objects/repr.h"

enum {
    LABEL_LIMIT = 1 << 19, /* of each of the two kinds; further keys are not told apart */
    NAME_LIMIT = 200,
    KEY_SIZE = 60,
};

bool pv_python_add_short_name(struct pv_object_reader *reader, pv_address string,
                              struct pv_text *name)
{
    return pv_python_type_is(reader->python, string, "str") &&
           pv_object_word(reader, string + reader->layout.string.length) <= NAME_LIMIT &&
           pv_python_read_name(reader->python, string, name);
}

static bool is_identifier(const char *name)
{
    for (const unsigned char *next = (const unsigned char *)name; *next; next++)
        if (*next < 0x80 && *next != '_' && !isalnum(*next))
            return false;
    return *name && !isdigit((unsigned char)*name);
}

static uint32_t name_attribute(struct pv_object_reader *reader, pv_address key)
{
    PV_AUTO(pv_text) name = {0};
    if (!pv_python_add_short_name(reader, key, &name) || !is_identifier(pv_text_string(&name)))
        return PV_AS_ITEM;
    return pv_heap_labels_printf(reader->base.labels, PV_LABEL_FIELD, ".%s", pv_text_string(&name));
}

static uint32_t name_key(struct pv_object_reader *reader, pv_address key)
{
    PV_AUTO(pv_text) text = {0};
    pv_heap_begin(&reader->values, reader->python);
    if (!pv_repr_add(&(struct pv_repr){&reader->values, &text, .end = KEY_SIZE}, key))
        return PV_AS_ITEM;
    return pv_heap_labels_printf(reader->base.labels, PV_LABEL_FIELD, "[%s]",
                                 pv_text_string(&text));
}

static uint32_t remembered(struct pv_object_reader *reader, struct pv_map *labels, pv_address key,
                           uint32_t (*make)(struct pv_object_reader *, pv_address))
{
    const uint64_t *known = pv_map_find(labels, key);
    if (known || labels->count >= LABEL_LIMIT)
        return known ? (uint32_t)*known : PV_AS_ITEM;
    uint32_t label = make(reader, key);
    *pv_map_slot(labels, key) = label;
    return label;
}

/* The bits of a string's state that come before its kind say whether it is interned. */
uint32_t pv_python_attribute_label(struct pv_object_reader *reader, pv_address key)
{
    const struct pv_layout *layout = &reader->layout;
    if (!pv_map_find(&reader->attribute_labels, key) &&
        !(pv_object_word(reader, key + layout->string.state) &
          ((UINT64_C(1) << layout->string.kind_shift) - 1)))
        return PV_AS_ITEM;
    return remembered(reader, &reader->attribute_labels, key, name_attribute);
}

uint32_t pv_python_key_label(struct pv_object_reader *reader, pv_address key)
{
    return remembered(reader, &reader->key_labels, key, name_key);
}
