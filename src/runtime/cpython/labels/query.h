/* Runs a query: follows variables, attributes, keys and items from one object to another.
 *
 * Strings' hashes are salted in each process, so a table is searched by comparing names, outwards
 * from where the last search found its own. Each step or comparison is one turn of one loop.
 *
 * In the kernel a read costs as much as a kilobyte more of bytes, so few are made: a dict's keys
 * are copied whole, and a step that an earlier query has taken is recalled. */
#pragma once

#include "runtime/cpython/labels/objects.h"

enum {
    QUERY_TURNS = 512,
    SEARCH_TURNS = 4096, /* of all queries and contexts; in an interrupt, some hundred µs */
    GENERAL_KEYS_KIND = 0,
    HINTED_KEYS = 42,
    /* Of a PyMemberDef. */
    MEMBER_SIZE = 40,
    MEMBER_OFFSET = 16,
};

/* What the query's present step starts from, and what it seeks in this search. */
PV_DECODER __u64 start_of_step(const struct pv_search *search, const struct pv_step_plan *step)
{
    return step->kind <= PV_STEP_VARIABLE ? search->subject : search->value;
}

PV_DECODER __u64 name_of_step(const struct pv_search *search, const struct pv_step_plan *step)
{
    return search->number << 32 | (__u64)step->size << 24 | (__u64)step->kind << 16 |
           step->argument;
}

PV_DECODER struct pv_recalled_step *recall(struct pv_search *search,
                                           const struct pv_step_plan *step)
{
    return &PV_WRAPPED(search->recalled, step->argument + step->kind);
}

PV_DECODER int end_step(struct pv_search *search, const struct pv_step_plan *step, __u64 value)
{
    if (value)
        *recall(search, step) = (struct pv_recalled_step){start_of_step(search, step),
                                                          name_of_step(search, step), value};
    search->next_base = search->table.left = 0;
    search->step = value ? step->next : step->otherwise;
    if (value && step->kind != PV_STEP_HAS_ATTRIBUTE)
        search->value = value;
    return search->step < PV_FIRST_STEP ? PV_DONE : PV_GO_ON;
}

/* Into `search->keys`, as far as the end of their page. */
PV_STAGE(copy_keys, address)
{
    if (address < SMALLEST_PAGE)
        return false;
    if (address == search->keys_address)
        return true;
    __u64 size = SMALLEST_PAGE - address % SMALLEST_PAGE;
    size = size < search->plan.layout.dict.index ? search->plan.layout.dict.index : size;
    PV_FIELD_PIN(size);
    if (size > sizeof(search->keys))
        size = sizeof(search->keys);
    search->keys_size = size;
    search->keys_address = PV_SEARCH_COPY(search, search->keys, size, address) ? address : 0;
    return search->keys_address || pv_search_fault(search, address);
}

PV_DECODER bool is_in_keys(const struct pv_search *search, __u64 address)
{
    return search->keys_address && address - search->keys_address < search->keys_size;
}

PV_DECODER __u64 table_word(struct pv_search *search, __u64 address)
{
    return is_in_keys(search, address)
               ? PV_FIELD(__u64, search->keys, address - search->keys_address)
               : pv_search_word(search, address);
}

/* Sets the table to a dict's keys, by the rules of objects/dicts.c. `values` are those of a split
 * dict, or 0. */
PV_DECODER bool open_keys(struct pv_search *search, __u64 keys, __u64 values)
{
    const struct pv_layout *layout = &search->plan.layout;
    struct pv_search_table *table = &search->table;
    table->values = values;
    if (!copy_keys(search, keys))
        return false;
    __u64 index_size;
    bool has_hashes = true;
    if (layout->dict.format == PV_DICT_KINDS) {
        index_size = 1ULL << (PV_FIELD(__u8, search->keys, layout->dict.index_size) & 63);
        has_hashes = PV_FIELD(__u8, search->keys, layout->dict.kind) == GENERAL_KEYS_KIND;
    } else {
        __u64 cells = PV_FIELD(__u32, search->keys, layout->dict.index_size);
        index_size = cells * (cells >> 8 == 0 ? 1 : cells >> 16 == 0 ? 2 : 4);
    }
    table->name_stride = (2 + has_hashes) * sizeof(__u64);
    table->names =
        search->keys_address + layout->dict.index + index_size + has_hashes * sizeof(__u64);
    table->value_stride = table->values ? sizeof(__u64) : table->name_stride;
    table->values =
        table->values ? table->values + layout->dict.first_value : table->names + sizeof(__u64);
    table->count = PV_FIELD(__u64, search->keys, layout->dict.entry_count);
    return table->count;
}

PV_STAGE(open_dict, dict)
{
    const struct pv_layout *layout = &search->plan.layout;
    if (dict != search->dict) {
        if (!open_object(search, dict) || !(opened_type(search)->flags & IS_DICT))
            return false;
        search->dict = dict;
        search->dict_keys = OBJECT_WORD(search, layout->dict.keys);
        search->dict_values = OBJECT_WORD(search, layout->dict.values);
    }
    return dict && open_keys(search, search->dict_keys, search->dict_values);
}

/* The rest of these take the query's value, which has been opened. From 3.11 an instance has no
 * dict until one is asked for, only an array of values. */
PV_DECODER bool open_attributes(struct pv_search *search)
{
    const struct pv_layout *layout = &search->plan.layout;
    const struct pv_search_type *type = opened_type(search);
    if (!(type->flags & layout->instance.managed_flag))
        return (__s64)type->dict_offset > 0 &&
               open_dict(search, pv_search_word(search, search->value + type->dict_offset));
    __u64 values = pv_search_word(search, search->value - layout->instance.dict_distance);
    if (values & 1)
        values++;
    else if (values)
        return open_dict(search, values);
    else if (type->flags & layout->instance.inline_flag)
        values = search->value + type->basic_size;
    else if (layout->instance.values_distance)
        values = pv_search_word(search, search->value - layout->instance.values_distance);
    return values &&
           open_keys(search, pv_search_word(search, type->address + layout->type.shared_keys),
                     values);
}

/* Takes one class at a time. The table may be empty. */
PV_DECODER bool open_slots(struct pv_search *search)
{
    if (search->next_base && !open_type(search, search->next_base))
        return false;
    const struct pv_search_type *type = opened_type(search);
    search->next_base = type->base;
    search->table =
        (struct pv_search_table){type->members, MEMBER_SIZE,        type->members + MEMBER_OFFSET,
                                 MEMBER_SIZE,   type->member_count, 0};
    return type->flags & IS_HEAP_TYPE;
}

/* The names of a function's free variables come last, wherever they are kept. */
PV_DECODER bool open_closure(struct pv_search *search)
{
    const struct pv_label_plan *plan = &search->plan;
    struct pv_search_table *table = &search->table;
    __u64 closure = OBJECT_WORD(search, plan->heap.function.closure);
    if (!closure)
        return false;
    table->values = closure + plan->heap.tuple.items;
    table->count = pv_search_word(search, closure + plan->layout.object.size);
    __u64 names =
        pv_search_word(search, OBJECT_WORD(search, plan->heap.function.code) +
                                   (plan->heap.variables.free_names ?: plan->heap.variables.names));
    __u64 others = pv_search_word(search, names + plan->layout.object.size) - table->count;
    table->names = names + plan->heap.tuple.items + others * sizeof(__u64);
    table->name_stride = table->value_stride = sizeof(__u64);
    return table->count;
}

PV_DECODER __u64 find_item(struct pv_search *search, __u64 index)
{
    const struct pv_label_plan *plan = &search->plan;
    __u64 flags = opened_type(search)->flags;
    if (!(flags & (IS_LIST | IS_TUPLE)) || index >= OBJECT_WORD(search, plan->layout.object.size))
        return 0;
    __u64 items = flags & IS_LIST ? OBJECT_WORD(search, plan->heap.list.items)
                                  : search->value + plan->heap.tuple.items;
    return pv_search_word(search, items + index * sizeof(__u64));
}

PV_DECODER __u64 find_variable(struct pv_search *search, const struct pv_step_plan *step)
{
    __u64 value = pv_search_word(search, search->subject + step->argument) &
                  ~(__u64)search->plan.layout.frame.code_tag_mask;
    return value && step->size ? pv_search_word(search, value + search->plan.heap.any.body) : value;
}

PV_DECODER bool open_table(struct pv_search *search, const struct pv_step_plan *step)
{
    if (step->kind == PV_STEP_SLOT)
        return open_slots(search);
    if (step->kind == PV_STEP_FREE_VARIABLE)
        return open_closure(search);
    return open_attributes(search);
}

/* Headers move the keys of an environ. Most keys are constants, which their addresses find at no
 * cost. But an address may come to be another string's, so this only says what to compare first. */
PV_STAGE(renew_hint, unused)
{
    const struct pv_search_table *table = &search->table;
    __u64 name = PV_WRAPPED(search->hinted_names, search->step);
    __u64 offset = table->names - search->keys_address;
    __u64 hint = PV_WRAPPED(search->hints, search->step);
    if (PV_FIELD(__u64, search->keys, offset + hint * table->name_stride) == name)
        return PV_DONE;
    PV_NO_UNROLL
    for (__u64 i = 0; i < HINTED_KEYS && i < table->count; i++) {
        if (PV_FIELD(__u64, search->keys, offset + i * table->name_stride) == name) {
            PV_WRAPPED(search->hints, search->step) = (__u16)i;
            break;
        }
    }
    return PV_DONE;
}

PV_DECODER int begin_step(struct pv_search *search)
{
    const struct pv_step_plan *step = &PV_WRAPPED(search->plan.steps, search->step);
    __u64 value = 0;
    if (step->kind == PV_STEP_SUBJECT) {
        value = search->subject;
    } else if (recall(search, step)->from == start_of_step(search, step) &&
               recall(search, step)->name == name_of_step(search, step)) {
        value = recall(search, step)->to;
    } else if (step->kind == PV_STEP_KEY || step->kind == PV_STEP_KEY_PREFIX) {
        if (open_dict(search, search->value)) {
            search->table.left = search->table.count;
            renew_hint(search, 0);
            return PV_GO_ON;
        }
    } else if (step->kind == PV_STEP_VARIABLE) {
        value = find_variable(search, step);
    } else if (!open_object(search, search->value)) {
        value = 0;
    } else if (step->kind == PV_STEP_HAS_TYPE) {
        if (type_has_name(search, step))
            value = search->value;
    } else if (step->kind == PV_STEP_ITEM) {
        value = find_item(search, step->argument);
    } else if (step->kind == PV_STEP_WORD) {
        value = OBJECT_WORD(search, search->plan.heap.any.body + step->argument * sizeof(__u64));
    } else if (step->kind == PV_STEP_TASK_WORD) {
        if (type_is(search, search->plan.task_type))
            value = task_word(search, search->value, step->argument);
    } else if (open_table(search, step)) {
        search->table.left = search->table.count;
        return PV_GO_ON;
    }
    return end_step(search, step, value);
}

PV_DECODER int compare_next_name(struct pv_search *search)
{
    const struct pv_step_plan *step = &PV_WRAPPED(search->plan.steps, search->step);
    struct pv_search_table *table = &search->table;
    __u64 tried = table->count - table->left--;
    __u64 distance = tried % 2 ? table->count - (tried + 1) / 2 : tried / 2;
    __u64 index = (PV_WRAPPED(search->hints, search->step) + distance) % table->count;
    bool is_slot = step->kind == PV_STEP_SLOT;
    if (!copy_object(search, table_word(search, table->names + index * table->name_stride)) ||
        !(is_slot ? c_string_is(search, search->step) : string_is(search, search->step)))
        return table->left || is_slot ? PV_GO_ON : end_step(search, step, 0);

    PV_WRAPPED(search->hints, search->step) = (__u16)index;
    PV_WRAPPED(search->hinted_names, search->step) = search->copied;
    __u64 value = table_word(search, table->values + index * table->value_stride);
    if (value && (is_slot || step->kind == PV_STEP_FREE_VARIABLE))
        value =
            pv_search_word(search, value + (is_slot ? search->value : search->plan.heap.any.body));
    return end_step(search, step, value);
}

PV_STAGE(take_turn, unused)
{
    search->work++;
    return search->table.left ? compare_next_name(search) : begin_step(search);
}

/* Counts one turn. False, which spoils the search, if it has had too many. */
PV_DECODER bool may_go_on(struct pv_search *search)
{
    if (search->work++ < SEARCH_TURNS)
        return true;
    search->result.is_incomplete = true;
    return false;
}

/* Starts from `search->subject`. If it is true, the answer is in `search->value`. */
PV_STAGE(run_query, query)
{
    if (query < PV_FIRST_STEP || !may_go_on(search))
        return false;
    search->step = query;
    search->next_base = search->table.left = 0;
    PV_NO_UNROLL
    for (int i = 0; i < QUERY_TURNS; i++)
        if (take_turn(search, 0) == PV_DONE)
            return search->step == PV_QUERY_DONE;
    search->result.is_incomplete = true;
    return false;
}

/* The answer, or 0. */
PV_DECODER __u64 ask(struct pv_search *search, __u64 query, __u64 subject)
{
    search->subject = subject;
    return run_query(search, query) ? search->value : 0;
}
