#include "runtime/cpython/dicts.h"

#include "base/array.h"
#include "runtime/cpython/decode.h"
#include "runtime/cpython/objects.h"
#include "target/memory.h"

enum {
    ENTRY_LIMIT = 1 << 17, /* far more modules or threads than a process has */
    KEY_BATCH = 64,
    KEY_COPY_SIZE = 96, /* a string's header and a short name */
    GENERAL_KEYS = 0,
};

struct entry {
    uint64_t hash; /* 0 where the table keeps none */
    pv_address key, value;
};

struct table {
    PV_ARRAY(struct entry) entries;
    pv_address values; /* if they are kept apart from keys that instances share */
};

static void table_release(struct table *table)
{
    PV_ARRAY_RELEASE(&table->entries);
}

static void read_entries(const struct pv_python *python, pv_address start, uint64_t count,
                         bool has_hashes, struct table *table)
{
    size_t words = has_hashes ? 3 : 2;
    PV_AUTO_ARRAY PV_ARRAY(uint64_t) copy = {0};
    if (count > ENTRY_LIMIT)
        return;
    PV_RESERVE(&copy, count * words);
    if (!pv_memory_read(python->process, start, copy.items, count * words * sizeof(uint64_t)))
        return;
    for (const uint64_t *next = copy.items; count--; next += words)
        PV_PUSH(&table->entries,
                (struct entry){has_hashes ? next[0] : 0, next[words - 2], next[words - 1]});
}

/* The entries follow an index, whose cells are as narrow as its length allows. */
static void read_keys(const struct pv_python *python, pv_address keys, struct table *table)
{
    const struct pv_layout *layout = &python->layout;
    uint8_t header[PV_PYTHON_HEADER_SIZE] = {0};
    if (!pv_memory_read(python->process, keys, header, PV_MIN(sizeof(header), layout->dict.index)))
        return;
    uint64_t index_size;
    bool has_hashes = true;
    if (layout->dict.format == PV_DICT_KINDS) {
        index_size = UINT64_C(1) << (PV_FIELD(uint8_t, header, layout->dict.index_size) & 31);
        has_hashes = PV_FIELD(uint8_t, header, layout->dict.kind) == GENERAL_KEYS;
    } else {
        uint64_t cells = PV_FIELD(uint32_t, header, layout->dict.index_size);
        index_size = cells * (cells <= UINT8_MAX ? 1 : cells <= UINT16_MAX ? 2 : 4);
    }
    read_entries(python, keys + layout->dict.index + index_size,
                 PV_FIELD(uint64_t, header, layout->dict.entry_count), has_hashes, table);
}

static void read_dict(const struct pv_python *python, pv_address dict, struct table *table)
{
    const struct pv_layout *layout = &python->layout;
    pv_address keys = pv_memory_pointer(python->process, dict + layout->dict.keys);
    if (layout->dict.format == PV_DICT_TABLE) {
        uint64_t mask = pv_memory_pointer(python->process, dict + layout->dict.mask);
        read_entries(python, keys, mask + 1, true, table);
        return;
    }
    read_keys(python, keys, table);
    table->values = pv_memory_pointer(python->process, dict + layout->dict.values);
}

static pv_address value_at(const struct pv_python *python, const struct table *table, size_t index)
{
    if (!table->values)
        return table->entries.items[index].value;
    return pv_memory_pointer(python->process, table->values + python->layout.dict.first_value +
                                                  index * sizeof(pv_address));
}

static bool key_is(const struct pv_python *python, const struct pv_piece *copy, const char *key)
{
    struct pv_cursor object = pv_cursor_over(copy->out, copy->copied);
    struct pv_python_contents name;
    return pv_python_find_name(python, copy->address, object, &name) && name.size == strlen(key) &&
           pv_cursor_skip(&object, name.address - copy->address) && pv_cursor_literal(&object, key);
}

/* String hashes are salted in each process, so the keys themselves are compared. */
static pv_address find_string(const struct pv_python *python, const struct table *table,
                              const char *key)
{
    uint8_t copies[KEY_BATCH][KEY_COPY_SIZE];
    struct pv_piece pieces[KEY_BATCH];
    size_t indexes[KEY_BATCH];
    for (size_t next = 0; next < table->entries.count;) {
        size_t count = 0;
        for (; count < KEY_BATCH && next < table->entries.count; next++) {
            pv_address object = table->entries.items[next].key;
            pieces[count] = (struct pv_piece){object, KEY_COPY_SIZE, copies[count], 0};
            indexes[count] = next;
            count += object != 0;
        }
        pv_memory_read_pieces(python->process, pieces, count);
        for (size_t i = 0; i < count; i++)
            if (key_is(python, &pieces[i], key))
                return value_at(python, table, indexes[i]);
    }
    return 0;
}

pv_address pv_python_dict_string(const struct pv_python *python, pv_address dict, const char *key)
{
    PV_AUTO(table) table = {0};
    read_dict(python, dict, &table);
    return find_string(python, &table, key);
}

pv_address pv_python_dict_integer(const struct pv_python *python, pv_address dict, uint64_t key)
{
    PV_AUTO(table) table = {0};
    read_dict(python, dict, &table);
    PV_EACH (entry, &table.entries)
        if (entry->hash == key && entry->value)
            return entry->value;
    return 0;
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
        return object + pv_memory_pointer(python->process, type + layout->type.basic_size);
    if (layout->instance.values_distance)
        return pv_memory_pointer(python->process, object - layout->instance.values_distance);
    return 0;
}

pv_address pv_python_attribute(const struct pv_python *python, pv_address object, const char *name)
{
    const struct pv_layout *layout = &python->layout;
    struct pv_process *process = python->process;
    pv_address type = pv_memory_pointer(process, object + layout->object.type);
    uint64_t flags = pv_memory_pointer(process, type + layout->type.flags);
    if (!(flags & layout->instance.managed_flag)) {
        uint64_t offset = pv_memory_pointer(process, type + layout->type.dict_offset);
        return offset ? pv_python_dict_string(python, pv_memory_pointer(process, object + offset),
                                              name)
                      : 0;
    }
    pv_address dict = pv_memory_pointer(process, object - layout->instance.dict_distance);
    PV_AUTO(table) table = {.values = find_bare_values(python, object, type, flags, dict)};
    if (table.values)
        read_keys(python, pv_memory_pointer(process, type + layout->type.shared_keys), &table);
    else
        read_dict(python, dict, &table);
    return find_string(python, &table, name);
}
