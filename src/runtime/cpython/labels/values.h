/* Copies strings and numbers into a search's result. Nothing else of an object leaves a search. */
#pragma once

#include "runtime/cpython/labels/query.h"

enum {
    INTEGER_SIGN_MASK = 3,
    INTEGER_NEGATIVE_TAG = 2,
    INTEGER_DIGIT_SIZE = 4,
    /* A datetime's fields follow its hash and one more byte. */
    DATETIME_START = 9,
    DATETIME_SIZE = 10,
};

/* The starts of types' names, as little-endian words. */
#define FLOAT_WORD 0x74616f6c66ULL /* "float" and its NUL */
#define FLOAT_MASK 0xffffffffffffULL
#define DATETIME_WORD 0x656d697465746164ULL

/* Room for the next value, with the largest size. NULL spoils the search. */
PV_DECODER struct pv_label_value *reserve_value(struct pv_search *search)
{
    __u64 offset = search->result.size & -sizeof(__u64);
    PV_FIELD_PIN(offset);
    if (offset <= sizeof(search->values) - sizeof(struct pv_label_value) - PV_LABEL_VALUE_LIMIT)
        return (struct pv_label_value *)(search->values + offset);
    search->result.is_incomplete = true;
    return NULL;
}

PV_DECODER void keep_value(struct pv_search *search, const struct pv_label_value *value)
{
    search->result.size += sizeof(*value) + ((value->size + sizeof(__u64) - 1) & -sizeof(__u64));
}

/* These describe the object that has been opened, and give the address of its contents; or 0. */
PV_DECODER __u64 describe_string(struct pv_search *search, struct pv_label_value *value)
{
    const struct pv_layout *layout = &search->plan.layout;
    __u64 state = string_state(search);
    __u64 size = OBJECT_WORD(search, layout->string.length) * (state & WIDTH_MASK);
    value->kind = state & WIDTH_MASK;
    value->is_cut = size > PV_LABEL_VALUE_LIMIT;
    value->size = value->is_cut ? PV_LABEL_VALUE_LIMIT : (__u32)size;
    if (!value->kind || value->kind > PV_VALUE_WIDEST_STRING)
        return 0;
    if (!(state & IS_COMPACT_STRING))
        return OBJECT_WORD(search, layout->string.compact_data);
    return search->value +
           (state & IS_ASCII_STRING ? layout->string.ascii_data : layout->string.compact_data);
}

PV_DECODER __u64 describe_integer(struct pv_search *search, struct pv_label_value *value)
{
    const struct pv_label_plan *plan = &search->plan;
    __u64 count = OBJECT_WORD(search, plan->layout.object.size);
    bool is_negative = (__s64)count < 0;
    if (plan->heap.integer.tag_bits) {
        is_negative = (count & INTEGER_SIGN_MASK) == INTEGER_NEGATIVE_TAG;
        count >>= plan->heap.integer.tag_bits & 63;
    } else if (is_negative) {
        count = -count;
    }
    value->kind = is_negative ? PV_VALUE_NEGATIVE : PV_VALUE_NATURAL;
    value->size = (__u32)count * INTEGER_DIGIT_SIZE;
    return count <= PV_LABEL_VALUE_LIMIT / INTEGER_DIGIT_SIZE
               ? search->value + plan->heap.integer.digits
               : 0;
}

PV_DECODER __u64 describe_other(struct pv_search *search, struct pv_label_value *value)
{
    if (!name_type(search, 0))
        return 0;
    __u64 name = opened_type(search)->name_start[0];
    __u64 body = search->value + search->plan.heap.any.body;
    if ((name & FLOAT_MASK) == FLOAT_WORD) {
        value->kind = PV_VALUE_FLOAT;
        value->size = sizeof(__u64);
        return body;
    }
    value->kind = PV_VALUE_BYTES;
    value->size = DATETIME_SIZE;
    return name == DATETIME_WORD && value->field == PV_LABEL_TOKEN ? body + DATETIME_START : 0;
}

/* A short value has been copied with its object. */
PV_DECODER bool copy_contents(struct pv_search *search, __u64 *out, __u64 size, __u64 contents)
{
    __u64 offset = contents - search->copied;
    if (offset % sizeof(*out) || offset >= search->copied_size ||
        size > search->copied_size - offset)
        return PV_SEARCH_COPY(search, out, size, contents);
    PV_NO_UNROLL
    for (__u64 i = 0; i < sizeof(search->object) / sizeof(*out) && i * sizeof(*out) < size; i++)
        out[i] = OBJECT_WORD(search, offset + i * sizeof(*out));
    return true;
}

/* Adds `search->value` as a field. False if it is neither a string nor a number. */
PV_STAGE(add_value, field)
{
    struct pv_label_value *value = reserve_value(search);
    if (!value || !open_object(search, search->value))
        return false;
    value->field = (__u8)field;
    value->is_cut = false;
    __u64 flags = opened_type(search)->flags;
    __u64 contents = flags & IS_STRING    ? describe_string(search, value)
                     : flags & IS_INTEGER ? describe_integer(search, value)
                                          : describe_other(search, value);
    __u64 size = value->size;
    PV_FIELD_PIN(size);
    if (!contents || size > PV_LABEL_VALUE_LIMIT)
        return false;
    if (!copy_contents(search, (__u64 *)(value + 1), size, contents))
        return pv_search_fault(search, contents);
    keep_value(search, value);
    return true;
}

PV_DECODER bool add_answer(struct pv_search *search, __u64 field, __u64 query, __u64 subject)
{
    return ask(search, query, subject) && add_value(search, field);
}
