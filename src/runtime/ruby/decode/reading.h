/* The state of one reading of a Ruby process, which the headers in this folder share.
 *
 * The probe and the walker compile the same code (runtime/decoder.h). A failure does not end it: it
 * is noted, what could not be read is 0, and the caller asks pv_ruby_has_failed() at the end. */
#pragma once

#include "runtime/decoder.h"
#include "runtime/probe.h"
#include "runtime/ruby/layout/layout.h"

/* All that must be known of a process. */
struct pv_ruby_plan {
    struct pv_ruby_layout layout;
    __u32 epoch;      /* changes when the notes so far have been forgotten */
    __u64 vm_pointer; /* the variable, which is cleared at shutdown */
    __u64 symbols;    /* the variable that holds the array of their names */
    __u64 image_start, image_size;
};

_Static_assert(sizeof(struct pv_ruby_plan) <= sizeof(struct pv_probe_plan), "the plan must fit");

/* An rb_thread_t. */
struct pv_ruby_thread_state {
    __u64 address;
    __u64 native, pthread, tid; /* all 0 while an M:N thread has no OS thread */
    __u64 gvl;                  /* where its Ractor records the holder */
    __u64 gvl_futex;            /* as `gil_futex` in struct pv_probe_stack */
    __u64 context, stack, tag;  /* of the fiber that it runs */
    bool holds_gvl, awaits_gvl;
};

enum pv_ruby_frame_kind {
    PV_RUBY_HIDDEN, /* the VM's own, which no backtrace shows */
    PV_RUBY_ISEQ,
    PV_RUBY_CFUNC,
};

/* An rb_control_frame_t, and the method that it is in. */
struct pv_ruby_frame {
    __u64 address, pc, iseq, jit_return;
    __u64 method, owner;    /* 0 outside any */
    __u64 code, id, serial; /* of the method's definition; `code` is an iseq or a C function */
    __u32 kind;
    bool is_entry, is_in_eval;
    bool is_in_def; /* the method is written in Ruby, and the frame's code lies within it */
    bool has_stale_pc;
};

enum pv_ruby_part {
    PV_RUBY_OWNER,
    PV_RUBY_LABEL,
    PV_RUBY_PATH,
    PV_RUBY_PARTS,
};

enum {
    PV_RUBY_PART_LIMIT = 1024, /* longer names are cut */
    PV_RUBY_COPY_WORDS = 32,
};

/* Names a site: one place in one method, block or C function. The bytes of its parts follow. */
struct pv_ruby_note {
    /* Neither is part of what the key of an unnumbered site covers. */
    __u64 key, jit_return;
    /* Where a part lies in Ruby's own file, if its bytes are left out as they were not resident. */
    __u64 constants[PV_RUBY_PARTS];
    __s32 line, first_line;
    __u16 sizes[PV_RUBY_PARTS];
    __u8 is_cfunc, is_singleton;
};

struct pv_ruby_reading {
    struct pv_ruby_plan plan;
    /* Only in user space. */
    bool (*read)(void *memory, __u64 address, void *out, __u64 size);
    void *memory;

    bool has_fault, is_broken;
    __u64 fault; /* the first address that could not be read */

    __u64 word;
    __u64 value;                    /* the object that was last opened, or another stage's result */
    __u64 copy[PV_RUBY_COPY_WORDS]; /* of the start of that object */
    __u64 environment[3];

    __u64 vm, next_ractor, list, next_thread;
    struct pv_ruby_thread_state thread;
    __u64 next_frame, first_frame, frames_end;
    struct pv_ruby_frame frame;

    __u64 part, filled; /* of `contents` */
    struct pv_probe_head head __attribute__((aligned(8)));
    struct pv_ruby_note note;
    __u8 contents[PV_RUBY_PARTS * PV_RUBY_PART_LIMIT + sizeof(__u64)];
};

#ifdef __bpf__
#include "runtime/probe.bpf.h"

enum {
    PV_RUBY_HINTS = 1024
};

struct pv_ruby_scratch {
    struct pv_ruby_reading reading;
    struct pv_probe_thread thread;
    __u64 hints[PV_RUBY_HINTS]; /* by tid: the Ruby thread that was last found, in any process */
};

PV_BPF_PER_CPU(this_ruby, struct pv_ruby_scratch)

#define PV_RUBY_READ(reading, out, size, address) pv_probe_read(out, size, address)
#else
#define PV_RUBY_READ(reading, out, size, address)                                                  \
    (reading)->read((reading)->memory, address, out, size)
#endif

#define PV_RUBY_STAGE(name, argument)                                                              \
    PV_STAGE_OF(in, struct pv_ruby_reading, reading, (struct pv_ruby_reading *)this_ruby(), name,  \
                argument)

/* The word at an offset in `copy`, and the half of one. */
#define PV_RUBY_WORD(reading, offset) PV_WRAPPED((reading)->copy, (offset) / sizeof(__u64))
#define PV_RUBY_HALF(reading, offset)                                                              \
    ((__u32)(PV_RUBY_WORD(reading, offset) >> (offset) % sizeof(__u64) * 8))

PV_DECODER bool pv_ruby_has_failed(const struct pv_ruby_reading *reading)
{
    return reading->has_fault | reading->is_broken;
}

PV_DECODER void pv_ruby_clear_failure(struct pv_ruby_reading *reading)
{
    reading->has_fault = reading->is_broken = false;
}

/* As in the kernel, a read that fails leaves zeros. */
PV_DECODER void pv_ruby_read(struct pv_ruby_reading *reading, void *out, __u64 size, __u64 address)
{
    if (PV_RUBY_READ(reading, out, size, address) || reading->has_fault)
        return;
    reading->has_fault = true;
    reading->fault = address;
}

PV_DECODER __u64 pv_ruby_word(struct pv_ruby_reading *reading, __u64 address)
{
    pv_ruby_read(reading, &reading->word, sizeof(reading->word), address);
    return reading->word;
}

PV_DECODER void pv_ruby_copy(struct pv_ruby_reading *reading, __u64 address, __u64 size)
{
    PV_FIELD_PIN(size);
    if (size > sizeof(reading->copy))
        size = sizeof(reading->copy);
    pv_ruby_read(reading, reading->copy, size, address);
}
