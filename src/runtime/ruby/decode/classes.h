/* Reads the name of the class or module that owns a method. */
#pragma once

#include "runtime/ruby/decode/objects.h"

enum {
    /* A class is named as it is made, so its path is among its first variables. */
    PV_RUBY_TABLE_LIMIT = 32,
    /* A shape leads to those last, and a model in Rails has about a hundred. */
    PV_RUBY_SHAPE_LIMIT = 256,
    PV_RUBY_SHAPE_ID_SHIFT = 32,
    /* An entry of an st_table is a hash, a key and a value. */
    PV_RUBY_ENTRY_SIZE = 3 * sizeof(__u64),
};

/* With the class in `value`, these two leave there the variable whose name has that serial number;
 * or 0. */
PV_RUBY_STAGE(pv_ruby_search_table, serial)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    __u64 extension = pv_ruby_word(reading, reading->value + layout->class.extension);
    __u64 table = pv_ruby_word(reading, extension + layout->class.variables);
    reading->value = 0;
    if (!table)
        return PV_DONE;
    __u64 count = pv_ruby_word(reading, table + layout->table.count);
    __u64 entries = pv_ruby_word(reading, table + layout->table.entries);
    PV_NO_UNROLL
    for (__u64 i = 0; i < PV_RUBY_TABLE_LIMIT; i++) {
        if (i >= count || !PV_RUBY_READ(reading, reading->copy, PV_RUBY_ENTRY_SIZE,
                                        entries + i * PV_RUBY_ENTRY_SIZE))
            break;
        if (reading->copy[1] >> PV_RUBY_ID_SHIFT == serial) {
            reading->value = reading->copy[2];
            break;
        }
    }
    return PV_DONE;
}

/* Goes from the shape in `copy` to its parent. The first shape has no name. */
PV_RUBY_STAGE(pv_ruby_pass_shape, serial)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    __u64 name = PV_RUBY_WORD(reading, layout->shape.name);
    if (!name || name >> PV_RUBY_ID_SHIFT == serial)
        return PV_DONE;
    __u64 parent = PV_RUBY_HALF(reading, layout->shape.parent);
    pv_ruby_copy(reading, reading->value + parent * layout->shape.size, layout->shape.size);
    return PV_GO_ON;
}

PV_RUBY_STAGE(pv_ruby_search_shapes, serial)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    __u64 class = reading->value;
    __u64 shape = pv_ruby_word(reading, class) >> PV_RUBY_SHAPE_ID_SHIFT;
    reading->value = pv_ruby_word(reading, reading->vm + layout->vm.shapes);
    pv_ruby_copy(reading, reading->value + shape * layout->shape.size, layout->shape.size);
    PV_NO_UNROLL
    for (int i = 0; i < PV_RUBY_SHAPE_LIMIT; i++)
        if (pv_ruby_pass_shape(reading, serial) == PV_DONE)
            break;
    reading->value = 0;
    if (PV_RUBY_WORD(reading, layout->shape.name) >> PV_RUBY_ID_SHIFT != serial)
        return PV_DONE;
    __u64 index = PV_RUBY_HALF(reading, layout->shape.count) - 1;
    __u64 variables = pv_ruby_word(reading, class + layout->class.variables);
    reading->value = pv_ruby_word(reading, variables + index * sizeof(__u64));
    return PV_DONE;
}

/* A member of the class in `value`, or else its variable whose name has the serial number. */
PV_DECODER __u64 pv_ruby_class_member(struct pv_ruby_reading *reading, __u64 offset, __u64 serial)
{
    if (offset)
        return pv_ruby_word(reading, reading->value + offset);
    if (reading->plan.layout.shape.size)
        pv_ruby_search_shapes(reading, serial);
    else
        pv_ruby_search_table(reading, serial);
    return reading->value;
}

/* Adds its name to the note, unless it is anonymous or the singleton class of a mere object. */
PV_DECODER void pv_ruby_add_owner(struct pv_ruby_reading *reading, __u64 owner)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    int type = pv_ruby_open(reading, owner);
    reading->is_broken |= type != PV_RUBY_CLASS && type != PV_RUBY_MODULE;
    if (type == PV_RUBY_CLASS && reading->copy[PV_RUBY_FLAGS_WORD] & layout->class.singleton_flag) {
        reading->note.is_singleton = true;
        type = pv_ruby_open(reading, pv_ruby_class_member(reading, layout->class.attached,
                                                          layout->class.attached_serial));
    }
    if (type != PV_RUBY_CLASS && type != PV_RUBY_MODULE)
        return;
    __u64 path = pv_ruby_class_member(reading, layout->class.path, layout->class.path_serial);
    if (path >= PV_RUBY_LOWEST_OBJECT)
        pv_ruby_add_part(reading, PV_RUBY_OWNER, path);
}
