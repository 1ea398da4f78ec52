/* Recognises the frame of a __del__ method or weakref callback. Before 3.15 that is the only way to
 * tell the frames that a garbage collection has called from those that triggered it.
 *
 * The walker in user space and the probe share this, so it needs no libc. */
#pragma once

#include "runtime/cpython/layout/decode.h"

/* Addresses in the process. Each is 0 if it was not found. */
struct pv_collector_places {
    __u64 collecting; /* the flag; an offset in the interpreter if each has its own */
    __u64 none, weakref_type, dict_type;
};

/* Short strings with their NUL, as little-endian words. */
#define PV_WORD_DEL 0x005f5f6c65645f5fULL /* "__del__" */
#define PV_WORD_START 0x7472617473ULL
#define PV_WORD_STOP 0x706f7473ULL
#define PV_FIRST_BYTES(word, count) ((word) & ((1ULL << 8 * (count)) - 1))

PV_DECODER __u64 pv_collector_flag(const struct pv_layout *layout,
                                   const struct pv_collector_places *places, __u64 interpreter)
{
    return places->collecting + (layout->collector.is_per_interpreter ? interpreter : 0);
}

PV_DECODER __u64 pv_start_of_text(const struct pv_layout *layout, __u64 string,
                                  pv_word_reader *read, void *context)
{
    return read(context,
                string + (layout->string.length ? layout->string.ascii_data : layout->bytes.data));
}

PV_DECODER int pv_is_dead_weakref(const struct pv_layout *layout,
                                  const struct pv_collector_places *places, __u64 object,
                                  pv_word_reader *read, void *context)
{
    if (!places->none || read(context, object + layout->collector.referent) != places->none)
        return 0;
    __u64 type = read(context, object + layout->object.type);
    return type == places->weakref_type ||
           read(context, type + layout->collector.base_type) == places->weakref_type;
}

/* Whether the argument at `slot`, with the next, is what a weak reference's callback is called
 * with, or one of gc.callbacks. */
PV_DECODER int pv_is_callbacks_argument(const struct pv_layout *layout,
                                        const struct pv_collector_places *places, __u64 slot,
                                        pv_word_reader *read, void *context)
{
    __u64 untagged = ~(__u64)layout->frame.code_tag_mask;
    __u64 object = read(context, slot) & untagged;
    if (!object)
        return 0;
    __u64 phase = pv_start_of_text(layout, object, read, context);
    if (PV_FIRST_BYTES(phase, sizeof("start")) != PV_WORD_START &&
        PV_FIRST_BYTES(phase, sizeof("stop")) != PV_WORD_STOP)
        return pv_is_dead_weakref(layout, places, object, read, context);
    __u64 info = read(context, slot + sizeof(slot)) & untagged;
    return places->dict_type && read(context, info + layout->object.type) == places->dict_type;
}

/* For a frame that native code called. A method's first argument is its object. */
PV_DECODER int pv_is_finalizer(const struct pv_layout *layout,
                               const struct pv_collector_places *places, __u64 frame, __u64 code,
                               pv_word_reader *read, void *context)
{
    __u64 name = read(context, code + layout->collector.name);
    if (pv_start_of_text(layout, name, read, context) == PV_WORD_DEL)
        return 1;
    __u32 count = (__u32)read(context, code + layout->collector.argument_count);
    __u64 first = frame + layout->collector.arguments;
    return (count > 0 && pv_is_callbacks_argument(layout, places, first, read, context)) ||
           (count > 1 &&
            pv_is_callbacks_argument(layout, places, first + sizeof(first), read, context));
}
