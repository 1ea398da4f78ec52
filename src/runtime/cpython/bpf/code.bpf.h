/* Gives each code object a key that no other has, and sends a copy of it when the key is new.
 *
 * A successor often gets the addresses of its predecessor for itself and all its parts. So where
 * code has no version, the key covers how its names and its line table begin and end. */
#pragma once

#include "runtime/cpython/bpf/walk.bpf.h"

enum {
    /* Of keys that were sent. One that is pushed out is merely sent again. */
    SENT_SETS = 8192,
    SENT_WAYS = 4,
    /* As in objects.c. */
    STRING_KIND_MASK = 7,
    STRING_IS_COMPACT = 1 << 3,
    STRING_IS_ASCII = 1 << 4,
    LINES_PART = 2,
};

struct sent_set {
    __u64 keys[SENT_WAYS];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SENT_SETS);
    __type(key, __u32);
    __type(value, struct sent_set);
} pv_sent SEC(".maps");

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

/* A small object may lie just before a page that is not there. */
PV_BPF_INLINE bool read_object_start(struct walk *walk, __u64 object)
{
    return pv_probe_read(&walk->object, sizeof(walk->object), object) ||
           PV_PROBE_READ_INTO(walk->object.bytes, PV_BPF_PAGE_SIZE - object % PV_BPF_PAGE_SIZE,
                              object);
}

PV_BPF_INLINE bool find_contents(struct walk *walk, __u64 object, bool is_name,
                                 struct contents *contents)
{
    const struct pv_layout *layout = &walk->plan.layout;
    if (!read_object_start(walk, object))
        return false;
    if (!is_name || !layout->string.length) {
        *contents = (struct contents){object + layout->bytes.data,
                                      PV_FIELD(__u64, walk->object.bytes, layout->object.size), 0};
        return true;
    }
    __u32 state = PV_FIELD(__u32, walk->object.bytes, layout->string.state);
    state >>= layout->string.kind_shift;
    contents->width = state & STRING_KIND_MASK;
    contents->size = PV_FIELD(__u64, walk->object.bytes, layout->string.length) * contents->width;
    if (!(state & STRING_IS_COMPACT))
        contents->address = PV_FIELD(__u64, walk->object.bytes, layout->string.compact_data);
    else if (state & STRING_IS_ASCII)
        contents->address = object + layout->string.ascii_data;
    else
        contents->address = object + layout->string.compact_data;
    return true;
}

/* Mixes the words of `walk->object` that hold its bytes from `start` to `end` into the key. The
 * rest of the last word is padding, which stays as it is. */
PV_BPF_FUNCTION mix_object(__u64 start, __u64 end)
{
    struct walk *walk = this_walk();
    if (!walk)
        return DONE;
    __u64 hash = walk->code_key;
    for (__u64 i = start / sizeof(__u64); i < OBJECT_START_WORDS && i * sizeof(__u64) < end; i++) {
        __u64 index = i;
        PV_BPF_PIN(index);
        hash = mix(hash, walk->object.words[index % OBJECT_START_WORDS]);
    }
    walk->code_key = hash;
    return DONE;
}

PV_BPF_FUNCTION mix_contents(__u64 object, int is_name)
{
    struct walk *walk = this_walk();
    struct contents contents;
    if (!walk || !find_contents(walk, object, is_name, &contents))
        return DONE;
    walk->code_key = mix(walk->code_key, contents.size);
    __u64 start = contents.address - object;
    mix_object(start, start + contents.size);
    if (start < sizeof(walk->object) && start + contents.size <= sizeof(walk->object))
        return DONE;
    __u64 size = contents.size < sizeof(walk->object) ? contents.size : sizeof(walk->object);
    __builtin_memset(&walk->object, 0, sizeof(walk->object));
    PV_PROBE_READ_INTO(walk->object.bytes, size, contents.address + contents.size - size);
    return mix_object(0, size);
}

PV_BPF_INLINE void make_key(struct walk *walk)
{
    const struct pv_layout *layout = &walk->plan.layout;
    __u64 name = part_object(walk, 0), file = part_object(walk, 1);
    __u64 lines = part_object(walk, LINES_PART);
    __u64 version = PV_OPTIONAL_FIELD(__u32, walk->code, layout->code.version);
    __u64 numbers = version << 32 | PV_FIELD(__u32, walk->code, layout->code.first_line);
    /* Children that are read as their parent make different code at the same addresses. */
    __u64 child = walk->thread.is_first ? walk->thread.tid ^ walk->thread.head.pid : 0;
    __u64 key =
        mix(mix(mix(mix(mix(mix(0, child), walk->code_address), name), file), lines), numbers);
    key = mix(key, PV_FIELD(__u64, walk->code, layout->object.type));
    if (version) {
        walk->code_key = key | 1;
        return;
    }
    if (file != walk->file_object) {
        walk->code_key = 0;
        mix_contents(file, true);
        walk->file_object = file;
        walk->file_hash = walk->code_key;
    }
    walk->code_key = mix(key, walk->file_hash);
    mix_contents(name, true);
    mix_contents(lines, false);
    walk->code_key |= 1;
}

/* Appends what it can of a part to the note's contents, and returns how much that was. */
PV_BPF_FUNCTION copy_part(__u64 part, __u64 filled)
{
    struct walk *walk = this_walk();
    struct note_record *record = this_note();
    if (!walk || !record)
        return 0;
    struct contents contents = {0};
    bool is_found =
        find_contents(walk, part_object(walk, (int)part), part != LINES_PART, &contents);
    __u64 size = contents.size;
    PV_BPF_PIN(size);
    if (size > PV_NOTE_PART_LIMIT)
        size = PV_NOTE_PART_LIMIT;
    PV_BPF_PIN(filled);
    if (filled > sizeof(record->contents) - PV_NOTE_PART_LIMIT ||
        !pv_probe_read(record->contents + filled, size, contents.address))
        size = 0;
    record->note.is_whole &= is_found && size == contents.size;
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
    walk->is_urgent |= !record->note.is_whole || !walk->plan.code_type;
    __u64 total = __builtin_offsetof(struct note_record, contents) + filled;
    PV_BPF_PIN(total);
    return total <= sizeof(*record) && pv_probe_send(record, total);
}

PV_BPF_INLINE void introduce(struct walk *walk)
{
    __u64 key = mix(walk->code_key, walk->salt);
    __u32 index = key % SENT_SETS;
    struct sent_set *set = bpf_map_lookup_elem(&pv_sent, &index);
    if (!set)
        return;
#pragma unroll
    for (int i = 0; i < SENT_WAYS; i++)
        if (set->keys[i] == key)
            return;
    if (!send_note())
        return;
#pragma unroll
    for (int i = SENT_WAYS - 1; i > 0; i--)
        set->keys[i] = set->keys[i - 1];
    set->keys[0] = key;
}

/* Gives the code in `walk->code` its `walk->code_key`, and sees that user space knows it. */
PV_BPF_FUNCTION identify_code(void)
{
    struct walk *walk = this_walk();
    if (!walk)
        return DONE;
    make_key(walk);
    introduce(walk);
    return DONE;
}
