#include "runtime/cpython/objects/repr.h"

#include <inttypes.h>

enum {
    /* Objects and vacant entries in one value. A table can be huge and nearly empty. */
    STEP_LIMIT = 1 << 14,
};

/* Starts an item, or ends the container with `...` and returns false. */
static bool begin_item(struct pv_repr *repr, uint64_t index)
{
    bool fits = pv_repr_room(repr) && repr->steps < STEP_LIMIT;
    pv_text_printf(repr->text, "%s%s", index ? ", " : "", fits ? "" : "...");
    return fits;
}

static bool add_items(struct pv_repr *repr, const struct pv_python_items *items)
{
    pv_address last = 0;
    for (uint64_t i = 0; i < items->count && begin_item(repr, i); i++) {
        pv_address item = pv_heap_item(repr->heap, items, i);
        /* A list whose items are being moved up or down holds one of them twice. */
        if ((item == last && pv_heap_references(repr->heap, item) == 1) || !pv_repr_add(repr, item))
            return false;
        last = item;
    }
    return true;
}

static bool add_list(struct pv_repr *repr, pv_address list, const struct pv_repr_type *type)
{
    (void)type;
    struct pv_python_items items;
    return pv_heap_list(repr->heap, list, &items) && add_items(repr, &items);
}

static bool add_tuple(struct pv_repr *repr, pv_address tuple, const struct pv_repr_type *type)
{
    (void)type;
    struct pv_python_items items;
    if (!pv_heap_tuple(repr->heap, tuple, &items) || !add_items(repr, &items))
        return false;
    pv_text_add(repr->text, items.count == 1 ? "," : "");
    return true;
}

static bool add_set(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    (void)type;
    struct pv_python_set set;
    if (!pv_heap_set(repr->heap, object, &set))
        return false;
    for (uint64_t index = 0, shown = 0; shown < set.used && begin_item(repr, shown); shown++) {
        pv_address key = 0;
        while (!key && index < set.size && repr->steps++ < STEP_LIMIT)
            key = pv_heap_set_key(repr->heap, &set, index++);
        if (!key && index < set.size)
            return !begin_item(repr, 0);
        if (!pv_repr_add(repr, key))
            return false;
    }
    return true;
}

static bool add_dict(struct pv_repr *repr, pv_address dict, const struct pv_repr_type *type)
{
    (void)type;
    struct pv_heap *heap = repr->heap;
    uint64_t used = pv_heap_word(heap, dict + heap->layout->dict.used);
    struct pv_python_table table;
    if (!pv_heap_word(heap, dict + heap->python.layout.dict.keys) ||
        !pv_python_find_table(&heap->python, dict, &table))
        return false;
    for (uint64_t index = 0, shown = 0; shown < used && begin_item(repr, shown); shown++) {
        pv_address value = 0;
        while (!value && index < table.count && repr->steps++ < STEP_LIMIT)
            value = pv_heap_word(heap, pv_python_value_slot(&table, index++));
        if (!value && index < table.count)
            return !begin_item(repr, 0);
        if (!value || !pv_repr_add(repr, pv_heap_word(heap, pv_python_key_slot(&table, index - 1))))
            return false;
        pv_text_add(repr->text, ": ");
        if (!pv_repr_add(repr, value))
            return false;
    }
    return true;
}

static bool add_range(struct pv_repr *repr, pv_address range, const struct pv_repr_type *type)
{
    (void)type;
    static const char usual_step[] = ", 1";
    struct pv_python_items bounds = {range + repr->heap->layout->any.body, 3};
    size_t start = 0;
    for (uint64_t i = 0; i < bounds.count; i++) {
        start = pv_text_length(repr->text);
        pv_text_add(repr->text, i ? ", " : "");
        if (!pv_repr_add(repr, pv_heap_item(repr->heap, &bounds, i)))
            return false;
    }
    if (strcmp(pv_text_string(repr->text) + start, usual_step) == 0)
        pv_text_cut(repr->text, start);
    return true;
}

static bool add_cell(struct pv_repr *repr, pv_address cell, const struct pv_repr_type *type)
{
    (void)type;
    pv_address contents = pv_heap_word(repr->heap, cell + repr->heap->layout->any.body);
    pv_text_add(repr->text, contents ? "" : "empty");
    return !contents || pv_repr_add(repr, contents);
}

// clang-format off
static const struct pv_repr_type containers[] = {
    {"list", add_list, "[", "]", .is_mutable = true},
    {"tuple", add_tuple, "(", ")", .is_mutable = false},
    {"dict", add_dict, "{", "}", .is_mutable = true},
    {"frozendict", add_dict, "frozendict({", "})", .only_in = 3},
    {"set", add_set, "{", "}", .is_mutable = true, .only_in = 3},
    {"frozenset", add_set, "frozenset({", "})", .only_in = 3},
    {"set", add_set, "set([", "])", .is_mutable = true, .only_in = 2},
    {"frozenset", add_set, "frozenset([", "])", .only_in = 2},
    {"range", add_range, "range(", ")", .only_in = 3},
    {"cell", add_cell, "<cell: ", ">", .is_mutable = true},
    {0},
};
// clang-format on

static bool may_enter(const struct pv_repr *repr, pv_address object)
{
    for (size_t i = 0; i < repr->depth; i++)
        if (repr->open[i] == object)
            return false;
    return repr->depth < PV_REPR_DEPTH_LIMIT;
}

static bool add_container(struct pv_repr *repr, pv_address object, const struct pv_repr_type *type)
{
    if (type->add == add_set && type->only_in == 3 &&
        !pv_heap_word(repr->heap, object + repr->heap->layout->set.used)) {
        pv_text_printf(repr->text, "%s()", type->name);
        return true;
    }
    pv_text_add(repr->text, type->before);
    if (may_enter(repr, object)) {
        repr->open[repr->depth++] = object;
        if (!type->add(repr, object, type))
            return false;
        repr->depth--;
    } else {
        pv_text_add(repr->text, "...");
    }
    pv_text_add(repr->text, type->after);
    return true;
}

static const struct pv_repr_type *find(struct pv_repr *repr, const struct pv_repr_type *row,
                                       const char *name)
{
    for (; row->name; row++) {
        if (strcmp(row->name, name) == 0 &&
            (!row->only_in || row->only_in == repr->heap->python.version.major)) {
            repr->is_mutable |= row->is_mutable;
            return row;
        }
    }
    return NULL;
}

bool pv_repr_add(struct pv_repr *repr, pv_address object)
{
    pv_address type = pv_heap_type(repr->heap, object);
    struct pv_type_name name;
    repr->steps++;
    if (!pv_heap_type_name(repr->heap, type, &name))
        return false;
    if (pv_heap_type_is_built_in(repr->heap, type)) {
        const struct pv_repr_type *known = find(repr, pv_repr_scalars, name.text);
        if (known)
            return known->add(repr, object, known);
        known = find(repr, containers, name.text);
        if (known)
            return add_container(repr, object, known);
    }
    pv_text_printf(repr->text, "<%s at 0x%" PRIx64 ">", name.text, object);
    return true;
}
