/* Unwinds the leaf frame in JIT-compiled code that keeps frame pointers.
 *
 * In a prologue, an epilogue or a frameless stub, the frame pointer is still the caller's, and
 * following it would skip that caller. So the instructions after pc are decoded to tell whether the
 * frame is set up. Each CPU has a file that implements this. */
#pragma once

#include "native/code/code.h"

/* How to find the leaf's caller. */
enum pv_frame_pointer_leaf {
    PV_LINKED_BY_FRAME_POINTER,
    PV_LINKED_BY_RULE,
    PV_LINKED_BY_RULE_IF_VALID, /* try the rule, and then the frame pointer */
};

/* `rule` must be all zeros. */
enum pv_frame_pointer_leaf pv_frame_pointer_leaf_rule(struct pv_machine_code *code, uint64_t pc,
                                                      struct pv_rule *rule);
