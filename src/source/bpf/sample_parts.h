/* Holds the records of one CPU's sample until the last has come: its stack in each runtime, the
 * pages of its native stack, and its kernel frames. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "native/unwind/unwind.h"
#include "source/bpf/records.h"

struct pv_probed_stack {
    struct pv_probe_stack stack;
    PV_ARRAY(struct pv_probe_frame) frames; /* as many as `stack.count` */
    struct pv_text labels;                  /* the record of those, after its head; may be empty */
};

/* All zeros is empty. */
struct pv_sample_parts {
    struct pv_probed_stack stacks[PV_RUNTIME_LIMIT];
    PV_ARRAY(struct pv_bpf_page) pages; /* in order of address */
    PV_ARRAY(uint64_t) kernel;          /* leaf first */
    PV_ARRAY(uint64_t) woken;           /* the ids of the waits that a waker's sample is for */
    struct pv_bpf_sample waiter;        /* the sample that a wait's record is to follow */
};

/* Takes a record that is one of those. */
void pv_sample_parts_add(struct pv_sample_parts *parts, const struct pv_probe_head *head,
                         struct pv_cursor record);

/* The sample's native frames. */
void pv_sample_parts_unwind(struct pv_sample_parts *parts, const struct pv_bpf_sample *sample,
                            struct pv_address_space *space, struct pv_unwound *unwound);

void pv_sample_parts_release(struct pv_sample_parts *parts);
