#include "runtime/cpython/objects/dicts.h"

#include "base/array.h"
#include "runtime/cpython/layout/decode.h"
#include "runtime/cpython/objects/objects.h"

enum {
    ENTRY_LIMIT = 1 << 17, /* far more modules or threads than a process has */
    KEY_BATCH = 64,
    KEY_COPY_SIZE = 96, /* a string's header and a short name */
    GENERAL_KEYS = 0,
};

/* A copy of a table's entries. */
struct entries {
    PV_ARRAY(uint64_t) words;
};

static void entries_release(struct entries *entries)
{
    PV_ARRAY_RELEASE(&entries->words);
}

static bool copy_entries(const struct pv_python *python, const struct pv_python_table *table,
                         struct entries *entries)
{
    size_t count = table->count * table->words;
    return table->count <= ENTRY_LIMIT &&
           pv_python_read(python, table->entries, PV_RESERVE(&entries->words, count),
                          count * sizeof(uint64_t));
}

/* The entries follow an index, whose cells are as narrow as its length allows. */
static bool find_entries(const struct pv_python *python, pv_address keys, pv_address values,
                         struct pv_python_table *table)
{
    const struct pv_layout *layout = &python->layout;
    uint8_t header[PV_PYTHON_HEADER_SIZE] = {0};
    if (!pv_python_read(python, keys, header, PV_MIN(sizeof(header), layout->dict.index)))
        return false;
    uint64_t index_size;
    bool has_hashes = true;
    if (layout->dict.format == PV_DICT_KINDS) {
        index_size = UINT64_C(1) << (PV_FIELD(uint8_t, header, layout->dict.index_size) & 63);
        has_hashes = PV_FIELD(uint8_t, header, layout->dict.kind) == GENERAL_KEYS;
    } else {
        uint64_t cells = PV_FIELD(uint32_t, header, layout->dict.index_size);
        index_size = cells * (cells <= UINT8_MAX ? 1 : cells <= UINT16_MAX ? 2 : 4);
    }
    *table = (struct pv_python_table){
        .entries = keys + layout->dict.index + index_size,
        .count = PV_FIELD(uint64_t, header, layout->dict.entry_count),
        .words = has_hashes ? 3 : 2,
        .values = values ? values + layout->dict.first_value : 0,
    };
    return true;
}

bool pv_python_find_table(const struct pv_python *python, pv_address dict,
                          struct pv_python_table *table)
{
    const struct pv_layout *layout = &python->layout;
    pv_address keys = pv_python_word(python, dict + layout->dict.keys);
    if (layout->dict.format != PV_DICT_TABLE)
        return find_entries(python, keys, pv_python_word(python, dict + layout->dict.values),
                            table);
    *table =
        (struct pv_python_table){keys, pv_python_word(python, dict + layout->dict.mask) + 1, 3, 0};
    return keys != 0;
}

static bool key_is(const struct pv_python *python, const struct pv_piece *copy, const char *key)
{
    struct pv_cursor object = pv_cursor_over(copy->out, copy->copied);
    struct pv_python_contents name;
    return pv_python_find_name(python, copy->address, object, &name) && name.size == strlen(key) &&
           pv_cursor_skip(&object, name.address - copy->address) && pv_cursor_literal(&object, key);
}

/* Gives the value's slot. String hashes are salted in each process, so the keys are compared. */
static pv_address find_string(const struct pv_python *python, const struct pv_python_table *table,
                              const char *key)
{
    PV_AUTO(entries) entries = {0};
    if (!copy_entries(python, table, &entries))
        return 0;
    uint8_t copies[KEY_BATCH][KEY_COPY_SIZE];
    struct pv_piece pieces[KEY_BATCH];
    size_t indexes[KEY_BATCH];
    for (size_t next = 0; next < table->count;) {
        size_t count = 0;
        for (; count < KEY_BATCH && next < table->count; next++) {
            pv_address object = entries.words.items[(next + 1) * table->words - 2];
            pieces[count] = (struct pv_piece){object, KEY_COPY_SIZE, copies[count], 0};
            indexes[count] = next;
            count += object != 0;
        }
        pv_python_read_pieces(python, pieces, count);
        for (size_t i = 0; i < count; i++)
            if (key_is(python, &pieces[i], key))
                return pv_python_value_slot(table, indexes[i]);
    }
    return 0;
}

static pv_address find_slot(const struct pv_python *python, pv_address dict, const char *key)
{
    struct pv_python_table table;
    return dict && pv_python_find_table(python, dict, &table) ? find_string(python, &table, key)
                                                              : 0;
}

pv_address pv_python_dict_string(const struct pv_python *python, pv_address dict, const char *key)
{
    return pv_python_word(python, find_slot(python, dict, key));
}

pv_address pv_python_dict_integer(const struct pv_python *python, pv_address dict, uint64_t key)
{
    struct pv_python_table table;
    PV_AUTO(entries) entries = {0};
    if (!pv_python_find_table(python, dict, &table) || table.words != 3 ||
        !copy_entries(python, &table, &entries))
        return 0;
    for (const uint64_t *entry = entries.words.items; table.count--; entry += table.words)
        if (entry[0] == key && entry[2])
            return entry[2];
    return 0;
}

pv_address pv_python_global(const struct pv_python *python, pv_address interpreter,
                            const char *module, const char *name)
{
    const struct pv_layout *layout = &python->layout;
    pv_address modules = pv_python_word(python, interpreter + layout->interpreter.modules);
    pv_address object = pv_python_dict_string(python, modules, module);
    if (!object)
        return 0;
    return pv_python_dict_string(python, pv_python_word(python, object + layout->module.dict),
                                 name);
}

/* From 3.11 an instance has no dictionary until one is asked for, only an array of values. */
static pv_address find_bare_values(const struct pv_python *python, pv_address object,
                                   pv_address type, uint64_t flags, pv_address dict)
{
    const struct pv_layout *layout = &python->layout;
    if (dict & 1)
        return dict + 1;
    if (dict)
        return 0;
    if (flags & layout->instance.inline_flag)
        return object + pv_python_word(python, type + layout->type.basic_size);
    if (layout->instance.values_distance)
        return pv_python_word(python, object - layout->instance.values_distance);
    return 0;
}

pv_address pv_python_attribute_slot(const struct pv_python *python, pv_address object,
                                    const char *name)
{
    const struct pv_layout *layout = &python->layout;
    pv_address type = pv_python_word(python, object + layout->object.type);
    uint64_t flags = pv_python_word(python, type + layout->type.flags);
    if (!(flags & layout->instance.managed_flag)) {
        uint64_t offset = pv_python_word(python, type + layout->type.dict_offset);
        return offset ? find_slot(python, pv_python_word(python, object + offset), name) : 0;
    }
    pv_address dict = pv_python_word(python, object - layout->instance.dict_distance);
    pv_address values = find_bare_values(python, object, type, flags, dict);
    if (!values)
        return find_slot(python, dict, name);
    struct pv_python_table table;
    pv_address keys = pv_python_word(python, type + layout->type.shared_keys);
    return find_entries(python, keys, values, &table) ? find_string(python, &table, name) : 0;
}

pv_address pv_python_attribute(const struct pv_python *python, pv_address object, const char *name)
{
    return pv_python_word(python, pv_python_attribute_slot(python, object, name));
}
