/* Holds the parts of one CPU's sample until the record that completes it. */
#pragma once

#include "base/cursor.h"
#include "native/unwind/unwind.h"
#include "source/bpf/records.h"

/* All zeros is empty. */
struct pv_sample_parts {
    struct pv_probe_stack *stack;       /* NULL until one has come */
    PV_ARRAY(struct pv_bpf_page) pages; /* in order of address */
    PV_ARRAY(uint64_t) kernel;          /* leaf first */
};

/* Takes a record that is a piece. */
void pv_sample_parts_add(struct pv_sample_parts *parts, uint32_t kind, struct pv_cursor record);

/* The sample's native frames. */
void pv_sample_parts_unwind(struct pv_sample_parts *parts, const struct pv_bpf_sample *sample,
                            struct pv_address_space *space, struct pv_unwound *unwound);

void pv_sample_parts_release(struct pv_sample_parts *parts);
