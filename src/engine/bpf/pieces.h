/* Holds the pieces of one CPU's sample until the record that completes it. */
#pragma once

#include "base/cursor.h"
#include "engine/bpf/records.h"
#include "native/unwind/unwind.h"

/* All zeros is empty. */
struct pv_pieces {
    struct pv_probe_stack *stack;       /* NULL until one has come */
    PV_ARRAY(struct pv_bpf_page) pages; /* in order of address */
    PV_ARRAY(uint64_t) kernel;          /* leaf first */
};

/* Takes a record that is a piece. */
void pv_pieces_add(struct pv_pieces *pieces, uint32_t kind, struct pv_cursor record);

/* The sample's native frames. */
void pv_pieces_unwind(struct pv_pieces *pieces, const struct pv_bpf_sample *sample,
                      struct pv_address_space *space, struct pv_unwound *unwound);

void pv_pieces_release(struct pv_pieces *pieces);
