/* The state of one walk in the kernel, which all parts of CPython's probe share. */
#pragma once

#include "runtime/cpython/bpf/plan.h"
#include "runtime/cpython/labels/plan.h"
#include "runtime/cpython/layout/decode.h"
#include "runtime/probe.bpf.h"

enum {
    BOUND_LIMIT = 8, /* interpreters that one thread is in at once */
    OBJECT_START_WORDS = 16,
};

/* Where a thread state's frames start. */
struct bound_state {
    __u64 frame, base_frame, cframe, top;
};

/* What a function in a loop returns. */
enum {
    GO_ON,
    DONE,
};

struct walk {
    struct pv_python_plan plan;
    struct pv_probe_thread thread;
    __u64 fault;
    __u32 outcome;
    bool is_urgent;

    /* The search for the thread's states. */
    __u64 interpreter, next_state;
    __u64 pthread; /* as a state of its own gives it */
    __u64 home;    /* the oldest interpreter in which it has one */
    __u64 inner;   /* the one in which it is attached, or else the newest in which it has frames */
    __u64 attached, attached_cframe; /* the state on which it is attached, or 0 */
    __u64 turn;                      /* the sum of its states' */
    bool may_be_lent;
    struct pv_python_state state, found;
    struct bound_state bound[BOUND_LIMIT];
    __u64 bound_count, attached_index;

    /* The chain of frames. */
    struct bound_state chain;
    __u64 chunk_top; /* of the thread's data stack, or 0 */
    __u64 landmark, steps;
    struct pv_python_frame frame;
    __u64 code_address, code_key; /* of the code in `code` */
    __u64 file_object, file_hash;
    __u64 salt;

    /* A garbage collection. */
    bool is_collecting;
    __u32 trigger; /* as in struct pv_probe_stack */
    __u64 trigger_frame;
    __u64 callee; /* the frame that was last added, whose code is at `code_address` */

    /* Copies of the target's memory. */
    struct pv_state_bytes state_bytes;
    __u8 code[PV_LAYOUT_CODE_LIMIT];
    union {
        __u8 bytes[OBJECT_START_WORDS * sizeof(__u64)];
        __u64 words[OBJECT_START_WORDS];
    } object;

    /* For labels. */
    __u64 inner_state; /* the thread's in `inner` */
    __u64 candidate_count;
    struct pv_candidate_frame candidates[PV_SEARCH_CANDIDATES];
};

PV_BPF_PER_CPU(this_walk, struct walk)

PV_BPF_INLINE int end_walk(struct walk *walk, enum pv_probe_outcome outcome)
{
    walk->outcome = outcome;
    return DONE;
}

PV_BPF_INLINE int end_at_fault(struct walk *walk, __u64 address)
{
    walk->fault = address;
    return end_walk(walk, PV_PROBE_FAULT);
}

/* A pv_word_reader. */
PV_BPF_INLINE __u64 word_at(void *unused, __u64 address)
{
    (void)unused;
    __u64 word;
    return pv_probe_read(&word, sizeof(word), address) ? word : 0;
}

/* Ends the walk if it fails. */
PV_BPF_INLINE bool read_word(struct walk *walk, __u64 address, __u64 *word)
{
    if (pv_probe_read(word, sizeof(*word), address))
        return true;
    end_at_fault(walk, address);
    return false;
}
