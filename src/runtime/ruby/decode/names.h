/* Reads the class, label, file and line of a frame into a note. */
#pragma once

#include "runtime/ruby/decode/classes.h"

/* Ruby's iseq.c counts the entries of a line table up to each instruction. For the first
 * instructions the counts are stored, nine to a word. The rest are in blocks: a count, the counts
 * before each further word of bits, and then a bit for each instruction that starts an entry. */
enum {
    PV_RUBY_STORED_RANKS = 54,
    PV_RUBY_RANKS_A_WORD = 9,
    PV_RUBY_STORED_RANK_BITS = 7,
    PV_RUBY_BLOCK_BITS = 512,
    PV_RUBY_BLOCK_HEAD_WORDS = 2,
    PV_RUBY_BLOCK_SIZE = PV_RUBY_BLOCK_HEAD_WORDS * sizeof(__u64) + PV_RUBY_BLOCK_BITS / 8,
    PV_RUBY_WORD_RANK_BITS = 9,
};

/* With that index in `value`, returns how many entries start at or before the position. */
PV_RUBY_STAGE(pv_ruby_rank, position)
{
    __u64 index = reading->value;
    if (position < PV_RUBY_STORED_RANKS) {
        __u64 ranks =
            pv_ruby_word(reading, index + position / PV_RUBY_RANKS_A_WORD * sizeof(__u64));
        return (int)(ranks >> position % PV_RUBY_RANKS_A_WORD * PV_RUBY_STORED_RANK_BITS &
                     ((1 << PV_RUBY_STORED_RANK_BITS) - 1));
    }
    position -= PV_RUBY_STORED_RANKS;
    index += PV_RUBY_STORED_RANKS / PV_RUBY_RANKS_A_WORD * sizeof(__u64);
    pv_ruby_copy(reading, index + position / PV_RUBY_BLOCK_BITS * PV_RUBY_BLOCK_SIZE,
                 PV_RUBY_BLOCK_SIZE);
    __u64 word = position % PV_RUBY_BLOCK_BITS / 64;
    __u64 before = word ? reading->copy[1] >> (word - 1) * PV_RUBY_WORD_RANK_BITS : 0;
    __u64 bits = PV_WRAPPED(reading->copy, PV_RUBY_BLOCK_HEAD_WORDS + word) << (63 - position % 64);
    return (int)((__u32)reading->copy[0] + before % (1 << PV_RUBY_WORD_RANK_BITS) +
                 (__u64)__builtin_popcountll(bits));
}

/* From the body in `copy`. A pc lies past the start of its instruction, once that has begun. */
PV_RUBY_STAGE(pv_ruby_add_lines, unused)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    struct pv_ruby_note *note = &reading->note;
    note->line = note->first_line = (__s32)(PV_RUBY_WORD(reading, layout->iseq.first_line) >>
                                            (layout->iseq.first_line_is_tagged & 1));
    __u64 count = PV_RUBY_HALF(reading, layout->iseq.line_count);
    if (reading->frame.has_stale_pc || !count)
        return PV_DONE;
    __u64 lines = PV_RUBY_WORD(reading, layout->iseq.lines);
    __u64 position =
        (reading->frame.pc - PV_RUBY_WORD(reading, layout->iseq.instructions)) / sizeof(__u64);
    reading->is_broken |= position > PV_RUBY_HALF(reading, layout->iseq.length);
    reading->value = PV_RUBY_WORD(reading, layout->iseq.ranks);
    __u64 entry = count > 1 ? (__u32)pv_ruby_rank(reading, position - (position > 0)) - 1 : 0;
    reading->is_broken |= entry >= count;
    pv_ruby_read(reading, &note->line, sizeof(note->line), lines + entry * layout->iseq.line_size);
    return PV_DONE;
}

/* A path is a string, or else the path as it was given and then the real one, if there is one. */
PV_DECODER __u64 pv_ruby_best_path(struct pv_ruby_reading *reading, __u64 path)
{
    if (pv_ruby_open(reading, path) != PV_RUBY_ARRAY)
        return path;
    pv_ruby_take_item(reading, 1);
    if (reading->value < PV_RUBY_LOWEST_OBJECT) {
        reading->value = path;
        pv_ruby_take_item(reading, 0);
    }
    return reading->value;
}

PV_DECODER void pv_ruby_name_iseq(struct pv_ruby_reading *reading)
{
    const struct pv_ruby_layout *layout = &reading->plan.layout;
    const struct pv_ruby_frame *frame = &reading->frame;
    reading->is_broken |= pv_ruby_open(reading, frame->iseq) != PV_RUBY_ISEQ_OBJECT;
    pv_ruby_copy(reading, PV_RUBY_WORD(reading, layout->iseq.body),
                 layout->iseq.method + sizeof(__u64));
    __u64 label = PV_RUBY_WORD(reading, layout->iseq.label);
    __u64 path = PV_RUBY_WORD(reading, layout->iseq.path);
    /* The block of a define_method has a method, but its label is of where it was written. */
    bool is_of_method = PV_RUBY_WORD(reading, layout->iseq.method) == frame->code;
    reading->is_broken |= frame->is_in_def && !is_of_method;
    reading->note.jit_return = frame->jit_return;
    pv_ruby_add_lines(reading, 0);
    if (is_of_method)
        pv_ruby_add_owner(reading, frame->owner);
    pv_ruby_add_part(reading, PV_RUBY_LABEL, label);
    pv_ruby_add_part(reading, PV_RUBY_PATH, pv_ruby_best_path(reading, path));
}

/* Fills the note for `frame`, whose method has been found. */
PV_RUBY_STAGE(pv_ruby_name_site, key)
{
    pv_ruby_begin_note(reading);
    reading->note.key = key;
    reading->note.is_cfunc = reading->frame.kind == PV_RUBY_CFUNC;
    if (reading->note.is_cfunc) {
        pv_ruby_add_owner(reading, reading->frame.owner);
        pv_ruby_add_part(reading, PV_RUBY_LABEL, pv_ruby_name_of_id(reading, reading->frame.id));
    } else {
        pv_ruby_name_iseq(reading);
    }
    return PV_DONE;
}

/* Gives the note of a site without a number its key: a hash of all that it says. */
PV_RUBY_STAGE(pv_ruby_hash_note, unused)
{
    const __u64 start = __builtin_offsetof(struct pv_ruby_note, constants);
    const __u8 *bytes = (const __u8 *)&reading->head + sizeof(reading->head) + start;
    __u64 filled = reading->filled, key = !reading->note.jit_return, word = 0;
    PV_FIELD_PIN(filled);
    if (filled > sizeof(reading->contents) - sizeof(word))
        return PV_DONE;
    __builtin_memset(reading->contents + filled, 0, sizeof(word));
    /* Linux 6.1's verifier follows a loop to its end only if that is a constant. */
    const __u64 head = sizeof(reading->note) - start;
    PV_NO_UNROLL
    for (__u64 i = 0; i + sizeof(word) <= head + sizeof(reading->contents); i += sizeof(word)) {
        if (i >= head + *(volatile __typeof__(reading->filled) *)&reading->filled)
            break;
        PV_FIELD_LOAD(word, bytes + i);
        key = pv_mix(key, word);
    }
    reading->note.key = key | 1;
    return PV_DONE;
}
