/* Reads Ruby's strings, arrays and symbols. What is the same in every series is constant here, and
 * tools/layout/print_ruby_layout.c asserts it. */
#pragma once

#include "runtime/ruby/decode/reading.h"

enum pv_ruby_type {
    PV_RUBY_NO_OBJECT,
    PV_RUBY_CLASS = 2,
    PV_RUBY_MODULE = 3,
    PV_RUBY_STRING = 5,
    PV_RUBY_ARRAY = 7,
    PV_RUBY_MEMO = 0x1a,
    PV_RUBY_MOVED = 0x1e,
    PV_RUBY_TYPE_MASK = 0x1f,
    /* The VM's own objects are memos, with a type of their own in their flags. */
    PV_RUBY_CREF = PV_RUBY_MEMO | 1 << 12,
    PV_RUBY_SVAR = PV_RUBY_MEMO | 2 << 12,
    PV_RUBY_METHOD_ENTRY = PV_RUBY_MEMO | 6 << 12,
    PV_RUBY_ISEQ_OBJECT = PV_RUBY_MEMO | 7 << 12,
    PV_RUBY_MEMO_MASK = PV_RUBY_TYPE_MASK | 15 << 12,
};

enum {
    PV_RUBY_SLOT_SIZE = 40, /* the smallest */
    PV_RUBY_LOWEST_OBJECT = 4096,
    PV_RUBY_STORAGE_FLAG = 1 << 13, /* a string is not embedded; an array is */
    PV_RUBY_ARRAY_LENGTH_SHIFT = 15,
    /* Indexes of words. */
    PV_RUBY_FLAGS_WORD = 0,
    PV_RUBY_CLASS_WORD = 1,
    PV_RUBY_LENGTH_WORD = 2,
    PV_RUBY_DESTINATION_WORD = 2,
    PV_RUBY_BYTES_WORD = 3,
    PV_RUBY_ITEMS_WORD = 4,
    /* As in Ruby's symbol.c: each array has a string and a symbol for so many serial numbers. */
    PV_RUBY_SYMBOLS_AN_ARRAY = 512,
    PV_RUBY_ID_SHIFT = 4,
};

/* Copies the start of an object, or of its new self if compaction has just moved it. Returns its
 * type. It is no failure if the value is none, as nil is. */
PV_RUBY_STAGE(pv_ruby_open, value)
{
    reading->value = value;
    if (value < PV_RUBY_LOWEST_OBJECT || value % sizeof(__u64))
        return PV_RUBY_NO_OBJECT;
    pv_ruby_read(reading, reading->copy, PV_RUBY_SLOT_SIZE, value);
    if ((reading->copy[PV_RUBY_FLAGS_WORD] & PV_RUBY_TYPE_MASK) == PV_RUBY_MOVED) {
        reading->value = reading->copy[PV_RUBY_DESTINATION_WORD];
        pv_ruby_read(reading, reading->copy, PV_RUBY_SLOT_SIZE, reading->value);
    }
    __u64 flags = reading->copy[PV_RUBY_FLAGS_WORD], type = flags & PV_RUBY_TYPE_MASK;
    reading->is_broken |= type == PV_RUBY_NO_OBJECT;
    return (int)(type == PV_RUBY_MEMO ? flags & PV_RUBY_MEMO_MASK : type);
}

/* Replaces `value`, which must be an array, with one of its items. */
PV_RUBY_STAGE(pv_ruby_take_item, index)
{
    bool is_array = pv_ruby_open(reading, reading->value) == PV_RUBY_ARRAY;
    __u64 flags = reading->copy[PV_RUBY_FLAGS_WORD];
    __u64 count = reading->copy[PV_RUBY_LENGTH_WORD], items = reading->copy[PV_RUBY_ITEMS_WORD];
    if (flags & PV_RUBY_STORAGE_FLAG) {
        count = flags >> PV_RUBY_ARRAY_LENGTH_SHIFT & reading->plan.layout.array.length_mask;
        items = reading->value + PV_RUBY_LENGTH_WORD * sizeof(__u64);
    }
    reading->value = 0;
    if (is_array && index < count)
        reading->value = pv_ruby_word(reading, items + index * sizeof(__u64));
    else
        reading->is_broken = true;
    return PV_DONE;
}

/* Gives the string that names an ID. */
PV_DECODER __u64 pv_ruby_name_of_id(struct pv_ruby_reading *reading, __u64 id)
{
    __u64 serial = id > reading->plan.layout.last_operator ? id >> PV_RUBY_ID_SHIFT : id;
    reading->value = pv_ruby_word(reading, reading->plan.symbols);
    pv_ruby_take_item(reading, serial / PV_RUBY_SYMBOLS_AN_ARRAY);
    pv_ruby_take_item(reading, serial % PV_RUBY_SYMBOLS_AN_ARRAY * 2);
    return reading->value;
}

PV_DECODER void pv_ruby_begin_note(struct pv_ruby_reading *reading)
{
    __builtin_memset(&reading->note, 0, sizeof(reading->note));
    reading->filled = 0;
}

PV_RUBY_STAGE(pv_ruby_append_string, string)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    if (pv_ruby_open(reading, string) != PV_RUBY_STRING) {
        reading->is_broken = true;
        return PV_DONE;
    }
    __u64 flags = reading->copy[PV_RUBY_FLAGS_WORD];
    __u64 size = reading->copy[PV_RUBY_LENGTH_WORD], bytes = reading->copy[PV_RUBY_BYTES_WORD];
    if (!(flags & PV_RUBY_STORAGE_FLAG)) {
        bytes = reading->value + layout->string.embedded;
        if (layout->string.length_mask)
            size = flags >> (layout->string.length_shift & 63) & layout->string.length_mask;
    }
    __u64 filled = reading->filled, part = reading->part;
    PV_FIELD_PIN(size);
    if (size > PV_RUBY_PART_LIMIT)
        size = PV_RUBY_PART_LIMIT;
    PV_FIELD_PIN(filled);
    PV_FIELD_PIN(part);
    if (filled > sizeof(reading->contents) - PV_RUBY_PART_LIMIT || part >= PV_RUBY_PARTS)
        return PV_DONE;
    reading->note.sizes[part] = (__u16)size;
    if (PV_RUBY_READ(reading, reading->contents + filled, size, bytes))
        reading->filled = filled + size;
    else if (bytes - reading->plan.image_start < reading->plan.image_size)
        reading->note.constants[part] = bytes;
    else
        reading->is_broken = true;
    return PV_DONE;
}

/* Makes a string one of the note's parts. They must be added in their order. */
PV_DECODER void pv_ruby_add_part(struct pv_ruby_reading *reading, enum pv_ruby_part part,
                                 __u64 string)
{
    reading->part = part;
    pv_ruby_append_string(reading, string);
}
