/* Runs a query: follows variables, attributes, keys and items from one object to another.
 *
 * Strings' hashes are salted in each process, so a table is searched by comparing names, outwards
 * from where the last search found its own. Each step or comparison is one turn of one loop. */
#pragma once

#include "runtime/cpython/labels/objects.h"

enum {
    QUERY_TURNS = 512,
    SEARCH_TURNS = 4096, /* of all queries and contexts; in an interrupt, some hundred µs */
    GENERAL_KEYS_KIND = 0,
    /* Of a PyMemberDef. */
    MEMBER_SIZE = 40,
    MEMBER_OFFSET = 16,
};

PV_DECODER int end_step(struct pv_search *search, const struct pv_step_plan *step, __u64 value)
{
    search->next_base = search->table.left = 0;
    search->step = value ? step->next : step->otherwise;
    if (value && step->kind != PV_STEP_HAS_ATTRIBUTE)
        search->value = value;
    return search->step < PV_FIRST_STEP ? PV_DONE : PV_GO_ON;
}

/* Sets the table to a dict's keys, by the rules of objects/dicts.c. `values` are those of a split
 * dict, or 0. */
PV_DECODER bool open_keys(struct pv_search *search, __u64 keys, __u64 values)
{
    const struct pv_layout *layout = &search->plan.layout;
    struct pv_search_table *table = &search->table;
    table->values = values;
    if (!copy_object(search, keys))
        return false;
    __u64 index_size;
    bool has_hashes = true;
    if (layout->dict.format == PV_DICT_KINDS) {
        index_size = 1ULL << (PV_FIELD(__u8, search->object, layout->dict.index_size) & 63);
        has_hashes = PV_FIELD(__u8, search->object, layout->dict.kind) == GENERAL_KEYS_KIND;
    } else {
        __u64 cells = PV_FIELD(__u32, search->object, layout->dict.index_size);
        index_size = cells * (cells >> 8 == 0 ? 1 : cells >> 16 == 0 ? 2 : 4);
    }
    table->name_stride = (2 + has_hashes) * sizeof(__u64);
    table->names = search->copied + layout->dict.index + index_size + has_hashes * sizeof(__u64);
    table->value_stride = table->values ? sizeof(__u64) : table->name_stride;
    table->values =
        table->values ? table->values + layout->dict.first_value : table->names + sizeof(__u64);
    table->count = OBJECT_WORD(search, layout->dict.entry_count);
    return table->count;
}

PV_STAGE(open_dict, dict)
{
    const struct pv_layout *layout = &search->plan.layout;
    return open_object(search, dict) && (opened_type(search)->flags & IS_DICT) &&
           open_keys(search, OBJECT_WORD(search, layout->dict.keys),
                     OBJECT_WORD(search, layout->dict.values));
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
    if (step->kind == PV_STEP_KEY || step->kind == PV_STEP_KEY_PREFIX)
        return open_dict(search, search->value);
    return open_attributes(search);
}

PV_STAGE(begin_step, unused)
{
    const struct pv_step_plan *step = &PV_WRAPPED(search->plan.steps, search->step);
    __u64 value = 0;
    if (step->kind == PV_STEP_SUBJECT) {
        value = search->subject;
    } else if (step->kind == PV_STEP_VARIABLE) {
        value = find_variable(search, step);
    } else if (!open_object(search, search->value)) {
        value = 0;
    } else if (step->kind == PV_STEP_HAS_TYPE) {
        if (copy_object(search, opened_type(search)->name) && c_string_is(search, search->step))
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

PV_STAGE(compare_next_name, unused)
{
    const struct pv_step_plan *step = &PV_WRAPPED(search->plan.steps, search->step);
    struct pv_search_table *table = &search->table;
    __u64 tried = table->count - table->left--;
    __u64 distance = tried % 2 ? table->count - (tried + 1) / 2 : tried / 2;
    __u64 index = (PV_WRAPPED(search->hints, search->step) + distance) % table->count;
    bool is_slot = step->kind == PV_STEP_SLOT;
    if (!copy_object(search, pv_search_word(search, table->names + index * table->name_stride)) ||
        !(is_slot ? c_string_is(search, search->step) : string_is(search, search->step)))
        return table->left || is_slot ? PV_GO_ON : end_step(search, step, 0);

    PV_WRAPPED(search->hints, search->step) = (__u16)index;
    __u64 value = pv_search_word(search, table->values + index * table->value_stride);
    if (value && (is_slot || step->kind == PV_STEP_FREE_VARIABLE))
        value =
            pv_search_word(search, value + (is_slot ? search->value : search->plan.heap.any.body));
    return end_step(search, step, value);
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
    for (int i = 0; i < QUERY_TURNS; i++) {
        search->work++;
        if ((search->table.left ? compare_next_name(search, 0) : begin_step(search, 0)) == PV_DONE)
            return search->step == PV_QUERY_DONE;
    }
    search->result.is_incomplete = true;
    return false;
}

/* The answer, or 0. */
PV_DECODER __u64 ask(struct pv_search *search, __u64 query, __u64 subject)
{
    search->subject = subject;
    return run_query(search, query) ? search->value : 0;
}
