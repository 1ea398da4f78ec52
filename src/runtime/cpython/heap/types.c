#include "runtime/cpython/heap/types.h"

#include "base/alloc.h"
#include "runtime/cpython/heap/fields.h"

enum {
    /* Instances of further types are not found. */
    TYPE_LIMIT = 1 << 20,
    BASE_LIMIT = 256,
    NAME_LIMIT = 200,
    SIZE_LIMIT = 1 << 24,
    METATYPE_LIMIT = 8,
    IS_IMMUTABLE = 1 << 8,
};

#define IS_TYPE_SUBCLASS (UINT64_C(1) << 31)

/* By tp_name. A class of the program's cannot pass for one: see is_written_in_c(). */
static const struct {
    const char *name;
    enum pv_shape shape;
} shapes[] = {
    {"float", PV_SHAPE_FLOAT},
    {"complex", PV_SHAPE_FLOAT},
    {"int", PV_SHAPE_INT},
    {"str", PV_SHAPE_STR},
    {"bytes", PV_SHAPE_BYTES},
    {"bytearray", PV_SHAPE_BYTEARRAY},
    {"array.array", PV_SHAPE_ARRAY},
    {"numpy.ndarray", PV_SHAPE_NDARRAY},
    {"datetime.datetime", PV_SHAPE_DATETIME},
    {"datetime.time", PV_SHAPE_DATETIME},
    {"_queue.SimpleQueue", PV_SHAPE_QUEUE},
    {"tuple", PV_SHAPE_TUPLE},
    {"list", PV_SHAPE_LIST},
    {"set", PV_SHAPE_SET},
    {"frozenset", PV_SHAPE_SET},
    {"collections.deque", PV_SHAPE_DEQUE},
    {"dict", PV_SHAPE_DICT},
    {"frozendict", PV_SHAPE_DICT},
    {"collections.OrderedDict", PV_SHAPE_ORDERED_DICT},
    {"type", PV_SHAPE_TYPE},
    {"function", PV_SHAPE_FUNCTION},
    {"code", PV_SHAPE_CODE},
    {"cell", PV_SHAPE_CELL},
    {"frame", PV_SHAPE_FRAME},
    {"generator", PV_SHAPE_GENERATOR},
    {"coroutine", PV_SHAPE_GENERATOR},
    {"async_generator", PV_SHAPE_GENERATOR},
    {"traceback", PV_SHAPE_TRACEBACK},
    {"BaseException", PV_SHAPE_EXCEPTION},
    {"weakref", PV_SHAPE_WEAK_REFERENCE},
    {"weakproxy", PV_SHAPE_WEAK_REFERENCE},
    {"weakcallableproxy", PV_SHAPE_WEAK_REFERENCE},
    {"weakref.ReferenceType", PV_SHAPE_WEAK_REFERENCE},
    {"weakref.ProxyType", PV_SHAPE_WEAK_REFERENCE},
    {"weakref.CallableProxyType", PV_SHAPE_WEAK_REFERENCE},
    {"functools._lru_cache_wrapper", PV_SHAPE_CACHE},
    {"functools._lru_list_elem", PV_SHAPE_CACHE_LINK},
};

static uint64_t flags_of(const struct pv_object_reader *reader, pv_address type)
{
    return pv_object_word(reader, type + reader->layout.type.flags);
}

/* A type has been written to, so it is resident. The chain of its types ends at `type`.
 * It need not be ready: before 3.9, that of the links of an lru_cache never is. */
bool pv_python_is_type(struct pv_object_reader *reader, pv_address address)
{
    for (int i = 0; i < METATYPE_LIMIT; i++) {
        if (address < PV_PAGE_SIZE || address % PV_WORD ||
            !pv_passive_is_resident(reader->base.memory, address))
            return false;
        uint64_t flags = flags_of(reader, address);
        if (flags > UINT32_MAX || (i && !(flags & IS_TYPE_SUBCLASS)))
            return false;
        pv_address metatype = pv_object_word(reader, address + reader->layout.object.type);
        if (metatype == address)
            return flags & IS_TYPE_SUBCLASS;
        address = metatype;
    }
    return false;
}

static void read_c_name(struct pv_object_reader *reader, pv_address type, char name[NAME_LIMIT])
{
    pv_address text = pv_object_word(reader, type + reader->layout.type.name);
    name[pv_passive_read(reader->base.memory, text, name, NAME_LIMIT - 1)] = '\0';
}

static bool add_string(struct pv_object_reader *reader, pv_address string, struct pv_text *text)
{
    size_t end = pv_text_length(text) + NAME_LIMIT;
    if (!pv_python_type_is(reader->python, string, "str") ||
        !pv_python_read_name(reader->python, string, text))
        return false;
    pv_text_cut(text, PV_MIN(pv_text_length(text), end));
    return true;
}

void pv_python_type_name(struct pv_object_reader *reader, pv_address address, struct pv_text *name)
{
    char c_name[NAME_LIMIT];
    read_c_name(reader, address, c_name);
    size_t start = pv_text_length(name);
    if ((flags_of(reader, address) & PV_TYPE_IS_HEAP_TYPE) && !strchr(c_name, '.')) {
        const struct pv_object_layout *layout = &reader->object_layout;
        pv_address dict = pv_object_word(reader, address + layout->class.dict);
        if (add_string(reader, pv_python_dict_string(reader->python, dict, "__module__"), name))
            pv_text_add(name, ".");
        if (strcmp(pv_text_string(name) + start, "builtins.") == 0)
            pv_text_cut(name, start);
        if (add_string(reader, pv_object_word(reader, address + layout->class.qualified_name),
                       name))
            return;
    }
    pv_text_add(name, *c_name ? c_name : "?");
}

/* The tp_name of a class is the text of its __name__, and has no module in front. */
static bool is_written_in_c(const struct pv_object_reader *reader, pv_address type,
                            const char *name)
{
    uint64_t flags = flags_of(reader, type);
    return !(flags & PV_TYPE_IS_HEAP_TYPE) || (flags & IS_IMMUTABLE) || strchr(name, '.');
}

static void find_shape(struct pv_object_reader *reader, struct pv_python_type *type)
{
    pv_address base = type->address;
    for (int i = 0; base && i < BASE_LIMIT; i++) {
        char name[NAME_LIMIT];
        read_c_name(reader, base, name);
        for (size_t j = 0; j < PV_COUNT(shapes) && is_written_in_c(reader, base, name); j++) {
            if (strcmp(name, shapes[j].name) != 0)
                continue;
            type->shape = shapes[j].shape;
            type->shape_size =
                (uint32_t)pv_object_word(reader, base + reader->layout.type.basic_size);
            return;
        }
        base = pv_object_word(reader, base + reader->heap_layout.any.base_type);
    }
}

static struct pv_python_type *load(struct pv_object_reader *reader, pv_address address)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    uint64_t basic_size = pv_object_word(reader, address + reader->layout.type.basic_size);
    uint64_t item_size = pv_object_word(reader, address + layout->class.item_size);
    if (basic_size < reader->heap_layout.any.body || basic_size > SIZE_LIMIT ||
        item_size > SIZE_LIMIT)
        return NULL;
    PV_AUTO(pv_text) name = {0};
    pv_python_type_name(reader, address, &name);
    struct pv_python_type *type = PV_NEW(struct pv_python_type);
    *type = (struct pv_python_type){
        .address = address,
        .name = pv_heap_labels_add_string(reader->base.labels, pv_text_string(&name)),
        .flags = flags_of(reader, address),
        .basic_size = (uint32_t)basic_size,
        .item_size = (uint32_t)item_size,
        .dict_offset = (int64_t)pv_object_word(reader, address + reader->layout.type.dict_offset),
    };
    type->header_size = (type->flags & PV_TYPE_HAS_GC ? layout->header.gc_size : 0) +
                        (type->flags & layout->header.managed_flags ? 2 * PV_WORD : 0);
    if (type->flags & PV_TYPE_IS_HEAP_TYPE)
        type->keys = pv_object_word(reader, address + layout->class.keys);
    find_shape(reader, type);
    if (reader->base.wants_references)
        pv_python_list_fields(reader, type);
    return type;
}

const struct pv_python_type *pv_python_type_read(struct pv_object_reader *reader,
                                                 pv_address address)
{
    const struct pv_python_type *known = pv_python_type_find(reader, address);
    if (known || reader->types.count >= TYPE_LIMIT || !pv_python_is_type(reader, address))
        return known;
    struct pv_python_type *type = load(reader, address);
    if (type)
        pv_map_set_pointer(&reader->types, address, type);
    return type;
}

void pv_python_types_release(struct pv_object_reader *reader)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&reader->types, &position));) {
        struct pv_python_type *type = (struct pv_python_type *)(uintptr_t)entry->value;
        PV_ARRAY_RELEASE(&type->fields);
        free(type);
    }
    pv_map_release(&reader->types);
}
