/* Finds the caller of a leaf in generated code whose frames are linked by frame pointers.
 *
 * In a prologue, an epilogue or a stub without a frame, the frame pointer is the caller's, and
 * following it would leave that caller out. Each CPU has its own implementation. */
#pragma once

#include "native/code/code.h"

enum pv_frame_pointer_leaf {
    PV_LINKED_BY_FRAME_POINTER,
    PV_LINKED_BY_RULE,
    PV_LINKED_BY_RULE_IF_VALID, /* and else by its frame pointer */
};

/* `rule` must be all zeros. */
enum pv_frame_pointer_leaf pv_frame_pointer_leaf_rule(struct pv_machine_code *code, uint64_t pc,
                                                      struct pv_rule *rule);
