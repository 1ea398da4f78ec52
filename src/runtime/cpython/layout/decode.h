/* Decodes a PyThreadState or a frame from a copy of its bytes, by the offsets in a layout.
 *
 * The stack walker in user space and the BPF program both compile this, so it needs no libc, and it
 * checks every offset against the size of its copy. */
#pragma once

#include "runtime/cpython/layout/layout.h"
#include "runtime/decoder.h"

/* The same for a field that a layout may lack. */
#define PV_OPTIONAL_FIELD(type, array, offset) ((offset) ? PV_FIELD(type, array, offset) : 0)

/* Reads more of the process. Gives 0 for what cannot be read. */
typedef __u64 pv_word_reader(void *context, __u64 address);

struct pv_state_bytes {
    __u8 bytes[PV_LAYOUT_THREAD_LIMIT];
};

struct pv_frame_bytes {
    __u8 bytes[PV_LAYOUT_FRAME_LIMIT];
};

/* A PyThreadState. */
struct pv_python_state {
    __u64 address;
    __u64 next, interpreter, pthread, id;
    __u64 frame;      /* 0 if none; with cframe.holds_frame, the _PyCFrame to follow */
    __u64 base_frame; /* where its chain of frames ends, if not at 0 */
    __u64 cframe, chunk, top;
    __u64 turn;        /* as in struct pv_runtime_stack */
    __u32 birth_tid;   /* native_thread_id; stale after a fork() made from C */
    __u32 is_attached; /* only if the layout has thread.status */
};

PV_DECODER void pv_decode_state(const struct pv_layout *layout, const struct pv_state_bytes *copy,
                                __u64 address, struct pv_python_state *state)
{
    state->address = address;
    state->next = PV_FIELD(__u64, copy->bytes, layout->thread.next);
    state->interpreter = PV_FIELD(__u64, copy->bytes, layout->thread.interpreter);
    state->pthread = PV_FIELD(__u64, copy->bytes, layout->thread.pthread);
    state->frame = PV_FIELD(__u64, copy->bytes, layout->thread.frame);
    state->base_frame = PV_OPTIONAL_FIELD(__u64, copy->bytes, layout->thread.base_frame);
    if (state->frame == state->base_frame)
        state->frame = 0;
    state->id = PV_OPTIONAL_FIELD(__u64, copy->bytes, layout->thread.id);
    /* It starts at 1, and goes up whenever a contextvars.Context is entered or left. The loops of
     * asyncio, uvloop and trio enter one for each callback, and greenlet counts each switch. */
    __u64 version = PV_OPTIONAL_FIELD(__u64, copy->bytes, layout->thread.context_version);
    state->turn = version > 1 ? version : 0;
    state->cframe = PV_OPTIONAL_FIELD(__u64, copy->bytes, layout->thread.cframe);
    state->chunk = PV_OPTIONAL_FIELD(__u64, copy->bytes, layout->thread.chunk);
    state->top = PV_OPTIONAL_FIELD(__u64, copy->bytes, layout->thread.top);
    state->birth_tid = PV_OPTIONAL_FIELD(__u32, copy->bytes, layout->thread.tid);
    __u32 status = PV_FIELD(__u32, copy->bytes, layout->thread.status);
    state->is_attached =
        layout->thread.status && (status & layout->thread.attached_mask) == layout->thread.attached;
}

/* Whether an attached state in which no frame was found does have frames. The eval loop may publish
 * its _PyCFrame before it fills that in, and stale bytes there can read as "no frames". A thread
 * truly has none only if no other _PyCFrame, except perhaps a greenlet's, lies between the current
 * one and its root. */
PV_DECODER int pv_hides_frames(const struct pv_layout *layout, __u64 state, __u64 cframe,
                               pv_word_reader *read, void *context)
{
    __u64 root = state + layout->cframe.root;
    if (!layout->cframe.holds_frame || cframe == root)
        return 0;
    __u64 before = read(context, cframe + layout->cframe.previous);
    return read(context, before + layout->cframe.frame) ||
           (before != root && read(context, before + layout->cframe.previous) != root);
}

/* How many _PyCFrames to try when matching an entry frame to its call of the eval loop. The right
 * one is that whose `previous` holds the frame's caller. It is usually the next one, unless a call
 * has published its own and not yet filled it in. A generator that passes on a throw() is linked
 * without any. */
enum {
    PV_CFRAME_CANDIDATES = 2
};

/* Where a frame's memory is, which from 3.11 its `owner` field tells. */
enum pv_frame_storage {
    PV_STORAGE_HEAP,      /* an object of its own, as all are before 3.11 */
    PV_STORAGE_CHUNK,     /* the thread's data stack */
    PV_STORAGE_GENERATOR, /* inside a generator or coroutine */
    PV_STORAGE_SHIM,      /* an entry frame on the C stack, which marks a call from C */
    /* Only pv_decode_c_frame() gives these, from 3.11. */
    PV_STORAGE_OBJECT,          /* inside an object of PyFrame_New()'s */
    PV_STORAGE_EXTENDED_OBJECT, /* inside one of Nuitka's */
};

/* A PyFrameObject, or from 3.11 a _PyInterpreterFrame. */
struct pv_python_frame {
    __u64 address;
    __u64 previous, code;
    __u64 instruction; /* a pointer if the layout has code.bytecode, else a signed byte offset */
    __u32 copy_index;
    __s32 line;       /* f_lineno, for a frame that C code runs; else 0 */
    __u8 is_run_by_c; /* as Nuitka's are; it has no variables to read */
    __u8 storage;     /* enum pv_frame_storage */
    __u8 is_shown;    /* user space only: it was included in the sample's stack */
    __u8 is_entry;    /* by its own flag; one that follows a shim is an entry too */
};

/* Whether a frame only looks like the root. A true root was called or linked from C. A generator is
 * the top frame for an instant before it is linked to its caller, and has no previous frame
 * then. */
PV_DECODER int pv_is_false_root(const struct pv_python_frame *frame)
{
    return !frame->previous && !frame->is_entry && !frame->is_run_by_c &&
           frame->storage != PV_STORAGE_SHIM;
}

PV_DECODER enum pv_frame_storage pv_decode_storage(const struct pv_layout *layout,
                                                   const struct pv_frame_bytes *copy)
{
    if (!layout->frame.owner)
        return PV_STORAGE_HEAP;
    __u8 owner = PV_FIELD(__u8, copy->bytes, layout->frame.owner);
    if (layout->frame.shim_owner && owner >= layout->frame.shim_owner)
        return PV_STORAGE_SHIM;
    return owner == layout->frame.generator_owner ? PV_STORAGE_GENERATOR : PV_STORAGE_CHUNK;
}

PV_DECODER void pv_decode_frame(const struct pv_layout *layout, const struct pv_frame_bytes *copy,
                                __u64 address, struct pv_python_frame *frame)
{
    frame->address = address;
    frame->previous = PV_FIELD(__u64, copy->bytes, layout->frame.previous);
    frame->code = PV_FIELD(__u64, copy->bytes, layout->frame.code);
    frame->code &= ~(__u64)layout->frame.code_tag_mask;
    frame->storage = pv_decode_storage(layout, copy);
    frame->line = frame->is_run_by_c = 0;
    frame->is_entry = frame->storage == PV_STORAGE_HEAP ||
                      PV_OPTIONAL_FIELD(__u8, copy->bytes, layout->frame.is_entry);
    frame->copy_index = PV_OPTIONAL_FIELD(__u32, copy->bytes, layout->frame.copy_index);
    if (layout->code.bytecode)
        frame->instruction = PV_FIELD(__u64, copy->bytes, layout->frame.instruction);
    else
        frame->instruction =
            (__u64)((__s64)PV_FIELD(__s32, copy->bytes, layout->frame.instruction) *
                    layout->frame.instruction_unit);
}
