/* The state of one search for labels, and how its parts read memory and call each other.
 *
 * The probe and user space compile the same search, so it needs no libc and keeps to the verifier's
 * rules (runtime/probe.bpf.h): its loops call stages, which take one number and find the rest here.
 * Each loop is kept plain, as Linux 6.1 refuses one that the compiler enters in the middle.
 */
#pragma once

#include "runtime/cpython/labels/plan.h"
#include "runtime/cpython/layout/decode.h"

enum {
    PV_SEARCH_OBJECT_SIZE = 128, /* a string's header, and the longest name */
    PV_SEARCH_TYPE_SIZE = 320,
    PV_SEARCH_KEYS_SIZE = 1024, /* all of a dict of 42 */
    PV_SEARCH_RECALLED_STEPS = 16,
    PV_SEARCH_TYPE_NAME_WORDS = 4,
    PV_SEARCH_TYPES = 16,
    PV_SEARCH_TRIE_DEPTH = 8,
};

struct pv_search_type {
    __u64 address;
    __u64 search; /* the number of the one that read it */
    __u64 name, flags, base, basic_size, dict_offset, members, member_count;
    __u64 name_start[PV_SEARCH_TYPE_NAME_WORDS]; /* the first is 0 until they are needed */
};

/* Two tables side by side, of names and of what they name. */
struct pv_search_table {
    __u64 names, name_stride, values, value_stride;
    __u64 count, left;
};

/* Where a step has led in this search. */
struct pv_recalled_step {
    __u64 from, name, to;
};

struct pv_search_range {
    __u64 next, end;
    __u64 has_keys;
};

struct pv_search {
    struct pv_label_plan plan;

    /* The caller sets these: a thread state or a suspended task, if it has one, and frames, leaf
     * first. Of more than there is room for, the later take the places of the first. */
    __u64 state, task;
    __u64 candidate_count;
    struct pv_candidate_frame candidates[PV_SEARCH_CANDIDATES];
    bool (*read)(void *memory, __u64 address, void *out, __u64 size); /* only in user space */
    void *memory;

    __u64 number, work;

    /* Copies. */
    __u64 word;
    __u64 copied, copied_size; /* of `object` */
    __u8 object[PV_SEARCH_OBJECT_SIZE];
    __u64 dict, dict_keys, dict_values; /* that was last opened */
    __u64 keys_address, keys_size;
    __u8 keys[PV_SEARCH_KEYS_SIZE];
    __u8 type_bytes[PV_SEARCH_TYPE_SIZE];
    struct pv_frame_bytes frame_bytes;
    struct pv_python_frame frame;
    __u64 type_index; /* of the type that was last opened */
    struct pv_search_type types[PV_SEARCH_TYPES];

    /* One query. */
    __u64 subject, value, step;
    __u64 next_base; /* whose slots are to be searched */
    struct pv_search_table table;
    struct pv_recalled_step recalled[PV_SEARCH_RECALLED_STEPS];
    /* Where each step last found its name, in any process, and the address of that. */
    __u16 hints[PV_PLAN_STEPS];
    __u64 hinted_names[PV_PLAN_STEPS];

    /* One context. */
    __u64 depth;
    struct pv_search_range trie[PV_SEARCH_TRIE_DEPTH];
    __u64 variables[2 * PV_MOST_LABEL_VARIABLES]; /* their values so far */
    bool replaces_variables;

    /* The way out to the request. */
    struct pv_candidate_frame visited;
    __u64 context, future, awaited, generator_type, request_task;
    bool is_worker, has_met_task;
    bool stack_has_request, has_route, is_final;

    struct pv_probe_head head __attribute__((aligned(8)));
    struct pv_label_result result;
    __u8 values[PV_LABEL_VALUES_SIZE];
};

#ifdef __bpf__
#include "runtime/probe.bpf.h"

PV_BPF_PER_CPU(this_search, struct pv_search)

#define PV_SEARCH_COPY(search, out, size, address) pv_probe_read(out, size, address)
#else
#define PV_SEARCH_COPY(search, out, size, address)                                                 \
    (search)->read((search)->memory, address, out, size)
#endif

/* Before Linux 6.8 the verifier checks even a function that nothing calls, so each has to show it
 * that a map which was left out is not used. */
#define PV_STAGE(name, argument)                                                                   \
    PV_STAGE_OF(label, struct pv_search, search, pv_probe_reads_labels() ? this_search() : NULL,   \
                name, argument)

PV_DECODER bool pv_search_fault(struct pv_search *search, __u64 address)
{
    search->result.fault = address;
    search->result.is_incomplete = true;
    return false;
}

/* 0 if it cannot be read, which spoils the search. */
PV_DECODER __u64 pv_search_word(struct pv_search *search, __u64 address)
{
    if (PV_SEARCH_COPY(search, &search->word, sizeof(search->word), address))
        return search->word;
    return pv_search_fault(search, address);
}
