/* Opens objects and their types for a search, and compares their names with the plan's. */
#pragma once

#include "runtime/cpython/labels/state.h"

enum {
    SMALLEST_PAGE = 4096,
    /* A type's flags. */
    IS_HEAP_TYPE = 1 << 9,
    IS_INTEGER = 1 << 24,
    IS_LIST = 1 << 25,
    IS_TUPLE = 1 << 26,
    IS_STRING = 1 << 28,
    IS_DICT = 1 << 29,
    /* A string's state, counted from its kind. */
    WIDTH_MASK = 7,
    IS_COMPACT_STRING = 1 << 3,
    IS_ASCII_STRING = 1 << 4,
    /* As in tasks/futures.c. */
    TASK_COROUTINE_WORD = 1,
    TASK_NAME_WORD = 2,
    TASK_CONTEXT_WORD = 3,
};

#define OBJECT_WORD(search, offset) PV_FIELD(__u64, (search)->object, offset)

/* Into `search->object`. A small object may lie just before a page that is not there. */
PV_STAGE(copy_object, address)
{
    if (address < SMALLEST_PAGE)
        return false;
    if (address == search->copied)
        return true;
    search->copied = address;
    search->copied_size = sizeof(search->object);
    if (PV_SEARCH_COPY(search, search->object, sizeof(search->object), address))
        return true;
    __builtin_memset(__builtin_assume_aligned(&search->object, sizeof(__u64)), 0,
                     sizeof(search->object));
    __u64 size = SMALLEST_PAGE - address % SMALLEST_PAGE;
    search->copied_size = size;
    PV_FIELD_PIN(size);
    if (size < sizeof(search->object) && PV_SEARCH_COPY(search, search->object, size, address))
        return true;
    search->copied = 0;
    return pv_search_fault(search, address);
}

PV_DECODER struct pv_search_type *opened_type(struct pv_search *search)
{
    return &PV_WRAPPED(search->types, search->type_index);
}

/* A type that is not on the heap is never freed, so it is kept for later searches. */
PV_STAGE(open_type, address)
{
    search->type_index = address * 0x9e3779b97f4a7c15 >> 32;
    struct pv_search_type *type = opened_type(search);
    if (address < SMALLEST_PAGE)
        return false;
    if (type->address == address &&
        (!(type->flags & IS_HEAP_TYPE) || type->search == search->number))
        return true;
    if (!PV_SEARCH_COPY(search, search->type_bytes, sizeof(search->type_bytes), address))
        return pv_search_fault(search, address);
    const struct pv_label_plan *plan = &search->plan;
    type->address = address;
    type->search = search->number;
    type->name_start[0] = 0;
    type->name = PV_FIELD(__u64, search->type_bytes, plan->layout.type.name);
    type->flags = PV_FIELD(__u64, search->type_bytes, plan->layout.type.flags);
    type->base = PV_FIELD(__u64, search->type_bytes, plan->heap.any.base_type);
    type->basic_size = PV_FIELD(__u64, search->type_bytes, plan->layout.type.basic_size);
    type->dict_offset = PV_FIELD(__u64, search->type_bytes, plan->layout.type.dict_offset);
    type->members = PV_FIELD(__u64, search->type_bytes, plan->heap.any.members);
    type->member_count = PV_FIELD(__u64, search->type_bytes, plan->layout.object.size);
    return true;
}

/* Gives the type that was last opened its `name_start`. */
PV_STAGE(name_type, unused)
{
    struct pv_search_type *type = opened_type(search);
    if (type->name_start[0])
        return true;
    if (!copy_object(search, type->name))
        return false;
    for (__u64 i = 0; i < PV_SEARCH_TYPE_NAME_WORDS; i++)
        type->name_start[i] = OBJECT_WORD(search, i * sizeof(__u64));
    return true;
}

/* Copies it, and opens its type. */
PV_DECODER bool open_object(struct pv_search *search, __u64 address)
{
    return address % sizeof(__u64) == 0 && copy_object(search, address) &&
           open_type(search, OBJECT_WORD(search, search->plan.layout.object.type));
}

/* Whether the type that was last opened is this one, or derives straight from it. */
PV_DECODER bool type_is(struct pv_search *search, __u64 wanted)
{
    const struct pv_search_type *type = opened_type(search);
    return wanted && (type->address == wanted || type->base == wanted);
}

PV_DECODER bool is_task(struct pv_search *search, __u64 object)
{
    return open_object(search, object) && type_is(search, search->plan.task_type);
}

PV_DECODER __u64 task_word(struct pv_search *search, __u64 task, __u64 index)
{
    return pv_search_word(search, task + search->plan.task_start + index * sizeof(__u64));
}

PV_DECODER __u64 string_state(struct pv_search *search)
{
    const struct pv_layout *layout = &search->plan.layout;
    return PV_FIELD(__u32, search->object, layout->string.state) >>
           (layout->string.kind_shift & 31);
}

/* Whether a word is what a step's name has from byte `start` on, as far as its first `size`. */
PV_DECODER bool is_part_of_name(const struct pv_search *search, __u64 word,
                                const struct pv_step_plan *step, __u64 start, __u64 size)
{
    if (size - start < sizeof(word))
        word &= (1ULL << 8 * (size - start)) - 1;
    return word == PV_WRAPPED(search->plan.names, step->argument + start / sizeof(word));
}

/* For the type that was last opened. */
PV_DECODER bool type_has_name(struct pv_search *search, const struct pv_step_plan *step)
{
    if (!name_type(search, 0))
        return false;
    const struct pv_search_type *type = opened_type(search);
    for (__u64 i = 0; i < sizeof(type->name_start) && i <= step->size; i += sizeof(__u64))
        if (!is_part_of_name(search, type->name_start[i / sizeof(__u64)], step, i,
                             step->size + 1UL))
            return false;
    return step->size < sizeof(type->name_start);
}

/* Whether the copy has the first `size` bytes of a step's name at `offset`. */
PV_DECODER bool has_name_at(struct pv_search *search, __u64 offset, const struct pv_step_plan *step,
                            __u64 size)
{
    PV_NO_UNROLL
    for (__u64 i = 0; i <= PV_LONGEST_LABEL_VARIABLE && i < size; i += sizeof(__u64))
        if (!is_part_of_name(search, OBJECT_WORD(search, offset + i), step, i, size))
            return false;
    return true;
}

/* These two are for the object that was last copied, and the name of the step at an index. */
PV_STAGE(string_is, index)
{
    const struct pv_step_plan *step = &PV_WRAPPED(search->plan.steps, index);
    const struct pv_layout *layout = &search->plan.layout;
    const __u64 plain = IS_COMPACT_STRING | IS_ASCII_STRING;
    __u64 length = OBJECT_WORD(search, layout->string.length);
    return (length == step->size || (step->kind == PV_STEP_KEY_PREFIX && length > step->size)) &&
           (string_state(search) & plain) == plain &&
           has_name_at(search, layout->string.ascii_data, step, step->size);
}

PV_STAGE(c_string_is, index)
{
    const struct pv_step_plan *step = &PV_WRAPPED(search->plan.steps, index);
    return has_name_at(search, 0, step, step->size + 1UL);
}
