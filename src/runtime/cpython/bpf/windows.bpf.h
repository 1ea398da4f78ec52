/* Reads the frames, code, names and line tables of a stack, and those that lie together in one go.
 *
 * A read costs as much as a kilobyte more of bytes. So each kind of object has a window, which
 * takes a copy of a whole block of memory when two in a row are neighbours. No copy outlasts the
 * chain of frames that it was made for. */
#pragma once

#include "runtime/cpython/layout/layout.h"
#include "runtime/probe.bpf.h"

enum {
    BLOCK_SIZE = 2048,
    VIEW_LIMIT = PV_LAYOUT_FRAME_LIMIT,
    /* On x86-64 the kernel copies with `rep movsb`, which on AMD's CPUs takes up to three times as
     * long unless both addresses are aligned so. A map's value is aligned only to 8 bytes. */
    COPY_ALIGNMENT = 32,
};

struct window {
    __u64 block, size; /* of the copy, which begins where the block does */
    __u64 previous;    /* the object that was last asked for */
    __u8 room[COPY_ALIGNMENT + BLOCK_SIZE + VIEW_LIMIT] __attribute__((aligned(COPY_ALIGNMENT)));
};

struct windows {
    __u64 address, padding; /* its own, and what each room needs in front to be aligned */
    /* For an object by itself. */
    __u8 room[2 * COPY_ALIGNMENT + VIEW_LIMIT] __attribute__((aligned(COPY_ALIGNMENT)));
    struct window frames, codes, names, lines;
};

PV_BPF_PER_CPU(this_windows, struct windows)

PV_BPF_INLINE void reset_windows(struct windows *windows)
{
    /* The verifier allows no such sums on a pointer, but does on a copy of its bytes. */
    windows->address = (__u64)windows;
    windows->padding = -*(volatile __u64 *)&windows->address;
    windows->frames.size = windows->codes.size = windows->names.size = windows->lines.size = 0;
}

/* These give a copy of up to VIEW_LIMIT bytes, which lasts until the next call; or NULL. */
PV_BPF_INLINE const void *view_alone(struct windows *windows, __u64 address, __u64 size)
{
    __u8 *bytes = windows->room + windows->padding % COPY_ALIGNMENT;
    __u64 before = address % COPY_ALIGNMENT;
    PV_BPF_PIN(size);
    if (size > VIEW_LIMIT)
        return NULL;
    return pv_probe_read(bytes, before + size, address - before) ? bytes + before : NULL;
}

/* If it `is_stacked`, the next objects lie just below it. */
PV_BPF_INLINE const void *view(struct windows *windows, struct window *window, __u64 address,
                               __u64 size, bool is_stacked)
{
    __u8 *bytes = window->room + windows->padding % COPY_ALIGNMENT;
    __u64 offset = address % BLOCK_SIZE, block = address - offset, end = offset + size;
    bool is_near = address - window->previous + BLOCK_SIZE < 2 * BLOCK_SIZE;
    window->previous = address;
    if (window->block == block && end <= window->size)
        return bytes + offset;
    /* Objects reach past the end of a block, but the next page may not be there. */
    __u64 whole = (block + BLOCK_SIZE) % PV_BPF_PAGE_SIZE ? BLOCK_SIZE + VIEW_LIMIT : BLOCK_SIZE;
    if (!is_stacked && (!is_near || end > whole))
        return view_alone(windows, address, size);
    end = is_stacked ? end : whole;
    PV_BPF_PIN(end);
    bool is_read = end <= BLOCK_SIZE + VIEW_LIMIT && pv_probe_read(bytes, end, block);
    window->block = block;
    window->size = is_read ? end : 0;
    return is_read ? bytes + offset : NULL;
}
