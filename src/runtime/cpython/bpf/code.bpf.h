/* Gives each code object a key that no other has, and sends a copy of it when the key is new.
 *
 * A successor often gets the addresses of its predecessor for itself and all its parts. So where
 * code has no version, the key covers its names and its line table: by their own hashes if they
 * have them, and else by how they begin and end. */
#pragma once

#include "runtime/cpython/bpf/walk.bpf.h"
#include "runtime/cpython/bpf/windows.bpf.h"
#include "runtime/notes.bpf.h"

enum {
    /* As in objects.c. */
    STRING_KIND_MASK = 7,
    STRING_IS_COMPACT = 1 << 3,
    STRING_IS_ASCII = 1 << 4,
    LINES_PART = 2,
};

/* A `str` or `bytes` keeps its hash just after its length. Until it needs one, it has this. */
#define NOT_HASHED (-1UL)

struct note_record {
    struct pv_probe_head head;
    struct pv_code_note note;
    __u8 contents[PV_NOTE_PARTS * PV_NOTE_PART_LIMIT];
};

PV_BPF_PER_CPU(this_note, struct note_record)

struct contents {
    __u64 address, size;
    __u32 width;
};

PV_BPF_INLINE __u64 part_object(const struct walk *walk, int part)
{
    const struct pv_layout *layout = &walk->plan.layout;
    __u32 offset = part == 0   ? layout->code.name
                   : part == 1 ? layout->code.filename
                               : layout->code.line_table;
    return PV_FIELD(__u64, walk->code, offset);
}

struct object_bytes {
    __u8 bytes[OBJECT_START_WORDS * sizeof(__u64)];
};

/* `window` may be NULL. A small object may lie just before a page that is not there. */
PV_BPF_INLINE const struct object_bytes *view_object(struct windows *windows, struct window *window,
                                                     __u64 object)
{
    const __u64 size = sizeof(struct object_bytes);
    const struct object_bytes *start =
        window ? view(windows, window, object, size, false) : view_alone(windows, object, size);
    return start ?: view_alone(windows, object, PV_BPF_PAGE_SIZE - object % PV_BPF_PAGE_SIZE);
}

PV_BPF_INLINE struct contents find_contents(const struct pv_layout *layout, __u64 object,
                                            const struct object_bytes *start, bool is_name)
{
    __u64 length = PV_FIELD(__u64, start->bytes, layout->object.size);
    if (!is_name || !layout->string.length)
        return (struct contents){object + layout->bytes.data, length, 0};
    __u32 state = PV_FIELD(__u32, start->bytes, layout->string.state) >> layout->string.kind_shift;
    struct contents contents = {.width = state & STRING_KIND_MASK};
    contents.size = PV_FIELD(__u64, start->bytes, layout->string.length) * contents.width;
    if (!(state & STRING_IS_COMPACT))
        contents.address = PV_FIELD(__u64, start->bytes, layout->string.compact_data);
    else if (state & STRING_IS_ASCII)
        contents.address = object + layout->string.ascii_data;
    else
        contents.address = object + layout->string.compact_data;
    return contents;
}

/* Mixes in the words that hold the bytes from `start` to `end`. The rest of the last word is
 * padding, which stays as it is. */
PV_BPF_INLINE __u64 mix_bytes(__u64 hash, const struct object_bytes *copy, __u64 start, __u64 end)
{
#pragma unroll
    for (__u64 offset = 0; offset < sizeof(*copy); offset += sizeof(__u64)) {
        if (start + offset >= end)
            break;
        hash = pv_mix(hash, PV_FIELD(__u64, copy->bytes, start + offset));
    }
    return hash;
}

/* Mixes into the key the last of the bytes from `start` to `end` in the process. */
PV_BPF_FUNCTION mix_end(__u64 start, __u64 end)
{
    struct walk *walk = this_walk();
    struct windows *windows = this_windows();
    if (!walk || !windows)
        return DONE;
    end = (end + sizeof(__u64) - 1) & -sizeof(__u64);
    __u64 size =
        end - start < sizeof(struct object_bytes) ? end - start : sizeof(struct object_bytes);
    const struct object_bytes *copy = view_alone(windows, end - size, size);
    if (copy)
        walk->code_key = mix_bytes(walk->code_key, copy, 0, size);
    return DONE;
}

PV_BPF_INLINE void mix_contents(struct walk *walk, struct windows *windows, struct window *window,
                                __u64 object, bool is_name)
{
    const struct pv_layout *layout = &walk->plan.layout;
    const struct object_bytes *copy = view_object(windows, window, object);
    if (!copy)
        return;
    __u64 own_hash = PV_FIELD(__u64, copy->bytes, layout->object.size + sizeof(__u64));
    if (own_hash != NOT_HASHED) {
        walk->code_key = pv_mix(walk->code_key, own_hash);
        return;
    }
    struct contents contents = find_contents(layout, object, copy, is_name);
    __u64 start = (contents.address & -sizeof(__u64)) - object;
    __u64 end = contents.address + contents.size - object;
    walk->code_key = pv_mix(walk->code_key, contents.size);
    if (start < sizeof(*copy) && start < end) {
        __u64 copied = end < sizeof(*copy) ? end : sizeof(*copy);
        walk->code_key = mix_bytes(walk->code_key, copy, start, copied);
        start = copied;
    }
    if (start != end)
        mix_end(object + start, object + end);
}

PV_BPF_FUNCTION hash_file(__u64 file)
{
    struct walk *walk = this_walk();
    struct windows *windows = this_windows();
    if (!walk || !windows)
        return DONE;
    walk->code_key = 0;
    mix_contents(walk, windows, NULL, file, true);
    walk->file_object = file;
    walk->file_hash = walk->code_key;
    return DONE;
}

PV_BPF_INLINE void make_key(struct walk *walk, struct windows *windows)
{
    const struct pv_layout *layout = &walk->plan.layout;
    __u64 name = part_object(walk, 0), file = part_object(walk, 1);
    __u64 lines = part_object(walk, LINES_PART);
    __u64 version = PV_OPTIONAL_FIELD(__u32, walk->code, layout->code.version);
    __u64 numbers = version << 32 | PV_FIELD(__u32, walk->code, layout->code.first_line);
    /* Children that are read as their parent make different code at the same addresses. */
    __u64 child = walk->thread.is_first ? walk->thread.tid ^ walk->thread.head.pid : 0;
    __u64 key = pv_mix(
        pv_mix(pv_mix(pv_mix(pv_mix(pv_mix(0, child), walk->code_address), name), file), lines),
        numbers);
    key = pv_mix(key, PV_FIELD(__u64, walk->code, layout->object.type));
    if (version) {
        walk->code_key = key | 1;
        return;
    }
    if (file != walk->file_object)
        hash_file(file);
    walk->code_key = pv_mix(key, walk->file_hash);
    mix_contents(walk, windows, &windows->names, name, true);
    mix_contents(walk, windows, &windows->lines, lines, false);
    walk->code_key |= 1;
}

/* Appends what it can of a part to the note's contents, and returns how much that was. */
PV_BPF_FUNCTION copy_part(__u64 part, __u64 filled)
{
    struct walk *walk = this_walk();
    struct note_record *record = this_note();
    struct windows *windows = this_windows();
    if (!walk || !record || !windows)
        return 0;
    __u64 object = part_object(walk, (int)part);
    const struct object_bytes *start = view_object(windows, NULL, object);
    struct contents contents = {0};
    if (start)
        contents = find_contents(&walk->plan.layout, object, start, part != LINES_PART);
    __u64 size = contents.size;
    PV_BPF_PIN(size);
    if (size > PV_NOTE_PART_LIMIT)
        size = PV_NOTE_PART_LIMIT;
    PV_BPF_PIN(filled);
    if (filled > sizeof(record->contents) - PV_NOTE_PART_LIMIT ||
        !pv_probe_read(record->contents + filled, size, contents.address))
        size = 0;
    record->note.is_whole &= start && size == contents.size;
    PV_BPF_PIN(part);
    if (part < PV_NOTE_PARTS) {
        record->note.sizes[part] = size;
        record->note.widths[part] = contents.width;
    }
    return (int)size;
}

PV_BPF_FUNCTION send_note(void)
{
    struct walk *walk = this_walk();
    struct note_record *record = this_note();
    if (!walk || !record)
        return false;
    record->head = walk->thread.head;
    record->head.kind = PV_PROBE_NOTE;
    record->note.key = walk->code_key;
    record->note.address = walk->code_address;
    bpf_probe_read_kernel(record->note.header, sizeof(walk->code), walk->code);
    record->note.is_whole = true;
    __u64 filled = 0;
    for (int part = 0; part < PV_NOTE_PARTS; part++)
        filled += copy_part(part, filled);
    /* New code may be an anchor, which only user space can tell. */
    walk->is_urgent |= !record->note.is_whole || !walk->plan.code_type || pv_probe_reads_labels();
    __u64 total = __builtin_offsetof(struct note_record, contents) + filled;
    PV_BPF_PIN(total);
    return total <= sizeof(*record) && pv_probe_send(record, total);
}

PV_BPF_INLINE void introduce(struct walk *walk)
{
    __u64 key = pv_mix(walk->code_key, walk->salt);
    struct pv_sent_set *set = pv_set_lacking(key);
    if (set && send_note())
        pv_set_add(set, key);
}

/* Gives the code in `walk->code` its `walk->code_key`, and sees that user space knows it. */
PV_BPF_FUNCTION identify_code(void)
{
    struct walk *walk = this_walk();
    struct windows *windows = this_windows();
    if (!walk || !windows)
        return DONE;
    make_key(walk, windows);
    introduce(walk);
    return DONE;
}
