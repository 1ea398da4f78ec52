/* Recognises the frames that C code makes and links into a thread, as code compiled by Nuitka does.
 *
 * No call of the eval loop runs such a frame, so none marks it, and it may be a thread's root. Its
 * instruction pointer never moves: the C code keeps the line in the frame object instead.
 * The walker in user space and the probe share this, so it needs no libc. */
#pragma once

#include "runtime/cpython/layout/decode.h"

enum {
    /* Nuitka's frame object goes on with two words of its own, and then the frame. Any other
     * frame is further from its object, which has room for a whole copy of it. */
    PV_EXTENDED_OBJECT_SLACK = 32,
    /* The second of those words says whether the frame is being executed, as a generator's does. */
    PV_EXTENDED_STATE_DISTANCE = 8,
    PV_LINE_LIMIT = 1 << 30,
};

/* A position is a byte offset in the bytecode, of -2 at least. Those below this stand for lines. */
#define PV_POSITION_OF_LINE(line) (-2 - (line))
#define PV_LINE_OF_POSITION(position) (-2 - (position))

/* The frame's object if C code made it, or else 0. Corrects the frame's storage. */
PV_DECODER __u64 pv_object_from_c(const struct pv_layout *layout, const struct pv_frame_bytes *copy,
                                  struct pv_python_frame *frame, pv_word_reader *read,
                                  void *context)
{
    if (frame->storage == PV_STORAGE_SHIM)
        return 0;
    if (frame->storage == PV_STORAGE_HEAP) {
        /* All bytecode needs a stack, if only for the value that it returns. */
        int has_bytecode = (__s64)frame->instruction >= 0 ||
                           (__u32)read(context, frame->code + layout->code.stack_size);
        return has_bytecode ? 0 : frame->address;
    }
    if (PV_FIELD(__u8, copy->bytes, layout->frame.owner) == layout->frame_object.owner) {
        frame->storage = PV_STORAGE_OBJECT;
        return frame->address - layout->frame_object.data;
    }
    __u64 object = PV_FIELD(__u64, copy->bytes, layout->frame_object.pointer);
    if (frame->address - object > layout->frame_object.data + PV_EXTENDED_OBJECT_SLACK)
        return 0;
    frame->storage = PV_STORAGE_EXTENDED_OBJECT;
    return object;
}

/* Corrects what pv_decode_frame() made of a frame, if it is of this kind. */
PV_DECODER void pv_decode_c_frame(const struct pv_layout *layout, const struct pv_frame_bytes *copy,
                                  struct pv_python_frame *frame, pv_word_reader *read,
                                  void *context)
{
    __u64 object = pv_object_from_c(layout, copy, frame, read, context);
    /* PyEval_EvalFrame() has the eval loop run a frame of PyFrame_New()'s. */
    if (!object || (frame->storage == PV_STORAGE_OBJECT && frame->is_entry))
        return;
    __u32 line = (__u32)read(context, object + layout->frame_object.line);
    frame->line = line < PV_LINE_LIMIT ? (__s32)line : 0;
    frame->is_run_by_c = 1;
    /* Nuitka leaves these as the allocator gave them. */
    frame->is_entry = frame->copy_index = 0;
}
