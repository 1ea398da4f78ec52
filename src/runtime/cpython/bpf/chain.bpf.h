/* Follows the frames of a thread state, by the rules of chain.c, into a record for user space. */
#pragma once

#include "runtime/cpython/bpf/code.bpf.h"
#include "runtime/cpython/bpf/collector.bpf.h"
#include "runtime/cpython/bpf/labels.bpf.h"
#include "runtime/cpython/frames/c_frames.h"

enum {
    /* Together they allow a shim for every frame. */
    FRAMES_A_BATCH = 128,
    FRAME_BATCHES = 2 * PV_PROBE_DEPTH_LIMIT / FRAMES_A_BATCH + 1,
    CODE_UNIT = 2,
    CHUNK_SIZE = 16 << 10, /* of the data stack, unless one frame needs more */
};

/* In the data stack a frame's callers lie just below it. NULL if the frame cannot be read. */
PV_BPF_INLINE const struct pv_frame_bytes *copy_frame(const struct walk *walk, __u64 address)
{
    struct windows *windows = this_windows();
    if (!windows)
        return NULL;
    return view(windows, &windows->frames, address, walk->plan.layout.frame.size,
                walk->chunk_top - address < CHUNK_SIZE);
}

/* Into `walk->code`. Code that has its bytecode inline is too large to share a block with much. */
PV_BPF_INLINE bool copy_code(struct walk *walk, __u64 address)
{
    struct windows *windows = this_windows();
    __u64 size = walk->plan.layout.code.size;
    if (!windows || size > sizeof(struct object_bytes))
        return PV_PROBE_READ_INTO(walk->code, size, address);
    const void *copy = view(windows, &windows->codes, address, size, false);
    if (copy)
        __builtin_memcpy(__builtin_assume_aligned(walk->code, sizeof(__u64)),
                         __builtin_assume_aligned(copy, sizeof(__u64)),
                         sizeof(struct object_bytes));
    return copy;
}

/* As pv_codes_position(). Ends the walk if it fails. */
PV_BPF_INLINE bool find_position(struct walk *walk, __s64 *position)
{
    const struct pv_layout *layout = &walk->plan.layout;
    const struct pv_python_frame *frame = &walk->frame;
    *position = frame->line ? PV_POSITION_OF_LINE(frame->line) : (__s64)frame->instruction;
    if (frame->line || !layout->code.bytecode)
        return true;
    __u64 bytecode = frame->code + layout->code.bytecode;
    if (frame->copy_index) {
        __u64 copies = PV_FIELD(__u64, walk->code, layout->code.copies);
        if (!read_word(walk, copies + (frame->copy_index + 1UL) * sizeof(__u64), &bytecode))
            return false;
    }
    *position -= (__s64)bytecode;
    __s64 size = (__s64)PV_FIELD(__s32, walk->code, layout->object.size) * CODE_UNIT;
    if (*position >= -CODE_UNIT && *position < size)
        return true;
    end_walk(walk, PV_PROBE_BROKEN);
    return false;
}

/* Moves `*cframe` to the one before. Returns whether its call of the eval loop began with the
 * frame, as far as the layout can show. */
PV_BPF_INLINE bool pass_cframe(struct walk *walk, __u64 *cframe)
{
    const struct pv_layout *layout = &walk->plan.layout;
    __u64 caller;
    pv_probe_read(cframe, sizeof(*cframe), *cframe + layout->cframe.previous);
    return !layout->cframe.holds_frame ||
           (pv_probe_read(&caller, sizeof(caller), *cframe + layout->cframe.frame) &&
            caller == walk->frame.previous);
}

/* Each call of the eval loop has one _PyCFrame, so they are used up by the entry frames. */
PV_BPF_INLINE __u64 take_cframe(struct walk *walk)
{
    __u64 next = walk->chain.cframe;
    if (!next || !walk->frame.is_entry || !walk->thread.wants_anchors)
        return 0;
    for (int i = 0; i < PV_CFRAME_CANDIDATES; i++) {
        __u64 cframe = next;
        if (pass_cframe(walk, &next)) {
            walk->chain.cframe = next;
            return cframe;
        }
    }
    walk->frame.is_entry = walk->frame.storage != PV_STORAGE_GENERATOR;
    return 0;
}

PV_BPF_INLINE bool may_be_anchor(const struct walk *walk)
{
    __u64 bits = pv_anchor_bits(walk->frame.code);
    return (walk->plan.anchor_filter & bits) == bits;
}

PV_BPF_INLINE int add_frame(struct walk *walk)
{
    struct pv_probe_record *record = this_record();
    if (!record)
        return DONE;
    const struct pv_layout *layout = &walk->plan.layout;
    const struct pv_python_frame *frame = &walk->frame;
    if (frame->code != walk->code_address) {
        if (!copy_code(walk, frame->code))
            return end_at_fault(walk, frame->code);
        walk->code_address = frame->code;
        walk->code_key = 0;
    }
    __s64 position;
    __u64 type = PV_FIELD(__u64, walk->code, layout->object.type);
    if (!frame->code || (walk->plan.code_type && type != walk->plan.code_type))
        return end_walk(walk, PV_PROBE_BROKEN);
    if (!find_position(walk, &position))
        return DONE;
    __u64 anchor = take_cframe(walk);
    __s64 first_traceable = PV_FIELD(__s32, walk->code, layout->code.first_traceable);
    if (frame->storage == PV_STORAGE_CHUNK && position < first_traceable * CODE_UNIT)
        return GO_ON;
    if (!walk->code_key)
        identify_code();
    struct pv_probe_frame *added = pv_probe_add_frame(record);
    if (!added)
        return end_walk(walk, PV_PROBE_TRUNCATED);
    *added = (struct pv_probe_frame){walk->code_key, anchor, (__s32)position, frame->is_entry};
    if (record->stack.count == 1)
        record->stack.site = walk->code_key + (__u32)position;
    walk->callee = frame->address;
    if (walk->is_collecting && frame->is_entry)
        check_for_finalizer(record->stack.count);
    if (pv_probe_reads_labels() && may_be_anchor(walk))
        note_candidate();
    return GO_ON;
}

PV_BPF_INLINE int add_shim(const struct walk *walk)
{
    struct pv_probe_record *record = this_record();
    if (!record)
        return DONE;
    struct pv_probe_frame *last = pv_probe_last_frame(record);
    /* A second shim in a row is of a call that has no finished frame yet. */
    if (last && !last->native_anchor) {
        last->is_entry = true;
        last->native_anchor = walk->frame.address;
        if (walk->is_collecting)
            check_for_finalizer(record->stack.count);
    }
    return GO_ON;
}

PV_BPF_INLINE void note_trigger(struct walk *walk)
{
    const struct pv_probe_record *record = this_record();
    if (record)
        walk->trigger = record->stack.count + 1;
}

/* As in cycle.h. */
PV_BPF_INLINE bool closes_cycle(struct walk *walk, __u64 address)
{
    if (address == walk->landmark)
        return true;
    walk->steps++;
    if ((walk->steps & (walk->steps - 1)) == 0)
        walk->landmark = address;
    return false;
}

/* Whether the frame is what an earlier call left in a _PyCFrame that is not yet filled in. Only
 * the first frame in the data stack can show it. */
PV_BPF_INLINE bool is_popped(struct walk *walk)
{
    if (!walk->plan.layout.cframe.holds_frame || walk->frame.storage != PV_STORAGE_CHUNK)
        return false;
    __u64 top = walk->chain.top;
    walk->chain.top = 0;
    return top && walk->frame.address - top < PV_BPF_PAGE_SIZE;
}

PV_BPF_FUNCTION follow_frame(void)
{
    struct walk *walk = this_walk();
    if (!walk || !walk->chain.frame)
        return DONE;
    const struct pv_layout *layout = &walk->plan.layout;
    struct pv_python_frame *frame = &walk->frame;
    __u64 address = walk->chain.frame;
    if (address % sizeof(__u64) || closes_cycle(walk, address))
        return end_walk(walk, PV_PROBE_BROKEN);
    const struct pv_frame_bytes *copy = copy_frame(walk, address);
    if (!copy)
        return end_at_fault(walk, address);
    pv_decode_frame(layout, copy, address, frame);
    pv_decode_c_frame(layout, copy, frame, word_at, 0);
    walk->chain.frame = frame->previous == walk->chain.base_frame ? 0 : frame->previous;
    if (address == walk->trigger_frame)
        note_trigger(walk);
    if (frame->storage == PV_STORAGE_SHIM)
        return add_shim(walk);
    if (pv_is_false_root(frame) || is_popped(walk))
        return end_walk(walk, PV_PROBE_BROKEN);
    return add_frame(walk);
}

PV_BPF_FUNCTION follow_batch(void)
{
    for (int i = 0; i < FRAMES_A_BATCH; i++)
        if (follow_frame() == DONE)
            return DONE;
    return GO_ON;
}

/* Appends the frames of one of `walk->bound`, if there is such a one and all is well so far. */
PV_BPF_FUNCTION follow_chain(__u64 index)
{
    struct walk *walk = this_walk();
    struct windows *windows = this_windows();
    if (!walk || !windows || index >= walk->bound_count || walk->outcome != PV_PROBE_WHOLE)
        return DONE;
    PV_BPF_PIN(index);
    walk->chain = walk->bound[index % BOUND_LIMIT];
    walk->landmark = walk->steps = 0;
    walk->chunk_top = walk->chain.top;
    reset_windows(windows);
    for (int i = 0; i < FRAME_BATCHES; i++)
        if (follow_batch() == DONE)
            return DONE;
    return end_walk(walk, PV_PROBE_TRUNCATED);
}
