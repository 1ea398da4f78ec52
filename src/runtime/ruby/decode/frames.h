/* Reads a thread's control frames, and gives each a key for its site: the place that it is at.
 *
 * Objects are freed, moved and replaced, so no address can name code. But each definition of a
 * method has a serial number, and its instructions stay where they are for as long as it lives. So
 * that number and a pc are a site's key. Code outside any `def` is known by its names instead. */
#pragma once

#include "runtime/ruby/decode/objects.h"

enum {
    /* An environment is reached by its last word. */
    PV_RUBY_MEMO_WORD = 0,
    PV_RUBY_OUTER_WORD = 1,
    PV_RUBY_MAGIC_WORD = 2,
    PV_RUBY_POINTER_TAGS = 3,

    PV_RUBY_MAGIC_MASK = 0x7fff0001,
    PV_RUBY_MAGIC_METHOD = 0x11110001,
    PV_RUBY_MAGIC_BLOCK = 0x22220001,
    PV_RUBY_MAGIC_CLASS = 0x33330001,
    PV_RUBY_MAGIC_TOP = 0x44440001,
    PV_RUBY_MAGIC_CFUNC = 0x55550001,
    PV_RUBY_MAGIC_IFUNC = 0x66660001,
    PV_RUBY_MAGIC_EVAL = 0x77770001,
    PV_RUBY_MAGIC_RESCUE = 0x78880001,
    PV_RUBY_MAGIC_DUMMY = 0x79990001,
    PV_RUBY_IS_OUTERMOST = 0x2,
    PV_RUBY_IS_ENTRY = 0x20,

    PV_RUBY_DEFINITION_TYPE_MASK = 15, /* 0 for a method that is written in Ruby */
    PV_RUBY_NESTING_LIMIT = 32,        /* blocks that nest deeper are shown without their class */
};

PV_DECODER void pv_ruby_read_environment(struct pv_ruby_reading *reading, __u64 pointer)
{
    pv_ruby_read(reading, reading->environment, sizeof(reading->environment),
                 pointer - PV_RUBY_MAGIC_WORD * sizeof(__u64));
}

PV_DECODER __u64 pv_ruby_magic(const struct pv_ruby_reading *reading)
{
    return reading->environment[PV_RUBY_MAGIC_WORD] & PV_RUBY_MAGIC_MASK;
}

PV_DECODER enum pv_ruby_frame_kind pv_ruby_kind_of_frame(struct pv_ruby_reading *reading)
{
    switch (pv_ruby_magic(reading)) {
    case PV_RUBY_MAGIC_METHOD:
    case PV_RUBY_MAGIC_BLOCK:
    case PV_RUBY_MAGIC_CLASS:
    case PV_RUBY_MAGIC_TOP:
    case PV_RUBY_MAGIC_EVAL:
    case PV_RUBY_MAGIC_RESCUE:
        /* An extension is initialised in a frame without a pc. */
        return reading->frame.pc || reading->frame.jit_return ? PV_RUBY_ISEQ : PV_RUBY_HIDDEN;
    case PV_RUBY_MAGIC_CFUNC:
        return PV_RUBY_CFUNC;
    case PV_RUBY_MAGIC_IFUNC:
    case PV_RUBY_MAGIC_DUMMY:
        return PV_RUBY_HIDDEN;
    default:
        reading->is_broken = true;
        return PV_RUBY_HIDDEN;
    }
}

/* Reads the next frame towards the root, but not yet its method. */
PV_RUBY_STAGE(pv_ruby_next_frame, unused)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    struct pv_ruby_frame *frame = &reading->frame;
    if (reading->next_frame >= reading->frames_end || pv_ruby_has_failed(reading))
        return PV_DONE;
    __builtin_memset(frame, 0, sizeof(*frame));
    frame->address = reading->next_frame;
    reading->next_frame += layout->frame.size;
    pv_ruby_copy(reading, frame->address, layout->frame.size);
    frame->pc = PV_RUBY_WORD(reading, layout->frame.pc);
    frame->iseq = PV_RUBY_WORD(reading, layout->frame.iseq);
    frame->jit_return = PV_RUBY_WORD(reading, layout->frame.jit_return);
    pv_ruby_read_environment(reading, PV_RUBY_WORD(reading, layout->frame.environment));
    frame->kind = pv_ruby_kind_of_frame(reading);
    frame->is_entry = reading->environment[PV_RUBY_MAGIC_WORD] & PV_RUBY_IS_ENTRY;
    /* Compiled code sets the pc only before a call. Until then it may be another frame's. */
    frame->has_stale_pc =
        frame->jit_return && frame->address == reading->first_frame && reading->thread.holds_gvl;
    return pv_ruby_has_failed(reading) ? PV_DONE : PV_GO_ON;
}

/* From the method entry in `copy`. */
PV_DECODER void pv_ruby_take_method(struct pv_ruby_reading *reading, bool is_outermost)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    struct pv_ruby_frame *frame = &reading->frame;
    frame->method = reading->value;
    frame->owner = PV_RUBY_WORD(reading, layout->method.owner);
    pv_ruby_copy(reading, PV_RUBY_WORD(reading, layout->method.definition),
                 layout->definition.serial + sizeof(__u64));
    frame->code = PV_RUBY_WORD(reading, layout->definition.code);
    frame->id = PV_RUBY_WORD(reading, layout->definition.id);
    frame->serial = PV_RUBY_WORD(reading, layout->definition.serial);
    frame->is_in_def =
        is_outermost && !frame->is_in_eval && !(reading->copy[0] & PV_RUBY_DEFINITION_TYPE_MASK);
}

/* Looks for the method in one environment, and else goes out to the next. */
PV_RUBY_STAGE(pv_ruby_search_environment, unused)
{
    bool is_outermost = reading->environment[PV_RUBY_MAGIC_WORD] & PV_RUBY_IS_OUTERMOST;
    reading->frame.is_in_eval |= pv_ruby_magic(reading) == PV_RUBY_MAGIC_EVAL;
    int type = pv_ruby_open(reading, reading->environment[PV_RUBY_MEMO_WORD]);
    if (type == PV_RUBY_SVAR)
        type = pv_ruby_open(reading, reading->copy[1]);
    if (type == PV_RUBY_METHOD_ENTRY) {
        pv_ruby_take_method(reading, is_outermost);
        return PV_DONE;
    }
    reading->is_broken |= type != PV_RUBY_CREF && type != PV_RUBY_NO_OBJECT;
    if (is_outermost || pv_ruby_has_failed(reading))
        return PV_DONE;
    pv_ruby_read_environment(reading, reading->environment[PV_RUBY_OUTER_WORD] &
                                          ~(__u64)PV_RUBY_POINTER_TAGS);
    return PV_GO_ON;
}

/* Finds the frame's method. Leaves in `value` the key of its site, or 0 if that has no number. One
 * definition may have several owners, so the key covers them too. */
PV_RUBY_STAGE(pv_ruby_number_site, unused)
{
    const struct pv_ruby_frame *frame = &reading->frame;
    PV_NO_UNROLL
    for (int i = 0; i < PV_RUBY_NESTING_LIMIT; i++)
        if (pv_ruby_search_environment(reading, 0) == PV_DONE)
            break;
    __u64 key = pv_mix(pv_mix(pv_mix(0, frame->serial), frame->method), frame->owner);
    reading->value = 0;
    if (frame->kind == PV_RUBY_CFUNC) {
        reading->is_broken |= !frame->method;
        reading->value = key | 1;
    } else if (frame->is_in_def) {
        __u64 place = frame->has_stale_pc
                          ? pv_ruby_word(reading, frame->iseq + reading->plan.layout.iseq.body)
                          : frame->pc;
        reading->value = pv_mix(pv_mix(key, frame->iseq), place + !frame->jit_return) | 1;
    }
    return PV_DONE;
}

/* The frame's `native_anchor`. Each call of the evaluator has a tag on the native stack, but so do
 * other functions. So the thread's newest tag serves only as a hint, for its innermost entry. */
PV_DECODER __u64 pv_ruby_anchor(struct pv_ruby_reading *reading)
{
    if (!reading->frame.is_entry)
        return reading->frame.kind == PV_RUBY_CFUNC ? reading->frame.code : 0;
    __u64 tag = reading->thread.tag;
    reading->thread.tag = 0;
    return tag;
}
