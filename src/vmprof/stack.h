/* Turns the entries of a vmprof stack into frames, which have yet to be named. */
#pragma once

#include "base/array.h"
#include "vmprof/records.h"

struct pv_vmprof_frame {
    uint64_t id;  /* as in the record that names it */
    int32_t line; /* 0 if unknown */
    bool is_native;
};

/* All zeros is empty. */
struct pv_vmprof_stack {
    PV_ARRAY(struct pv_vmprof_frame) frames; /* leaf first */
    bool is_truncated;                       /* it filled vmprof's buffer, and lacks its root */
};

/* Replaces the contents. */
void pv_vmprof_stack_decode(struct pv_vmprof_stack *stack, const struct pv_vmprof_dialect *dialect,
                            struct pv_cursor entries);

void pv_vmprof_stack_release(struct pv_vmprof_stack *stack);
