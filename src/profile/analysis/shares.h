/* Computes own (self) and total (inclusive) amounts of the shown value by any property of a
 * frame, such as its function, line or caller. A sample counts once in a total, even under
 * recursion. The time that this takes grows with the number of call paths, and not with their
 * depth. */
#pragma once

#include "profile/model/profile.h"

struct pv_share {
    uint64_t own, total;
};

/* A stack among the others, in the order of a depth-first walk. */
struct pv_shares_step {
    pv_stack_id stack;
    uint32_t end; /* the index after the last stack that it leads to */
    struct pv_share share;
};

/* All zeros can be released. */
struct pv_shares {
    PV_ARRAY(struct pv_shares_step) walk;
};

struct pv_shares_by_key {
    PV_ARRAY(struct pv_share) all; /* as far as the highest key */
};

#define PV_NO_KEY UINT32_MAX

/* Gives the key of the stack's leaf: a small number, or PV_NO_KEY. It is asked only about stacks
 * that some sample holds, and about stack 0 only if some sample has no frames. */
typedef uint32_t pv_shares_key(void *context, pv_stack_id stack);

void pv_shares_init(struct pv_shares *shares, const struct pv_profile *profile);
void pv_shares_release(struct pv_shares *shares);

void pv_shares_add_up(const struct pv_shares *shares, pv_shares_key *key_of, void *context,
                      struct pv_shares_by_key *result);
void pv_shares_by_key_release(struct pv_shares_by_key *result);
