/* Evaluates the DWARF expressions that CFI may contain, within limits on stack depth and steps.
 *
 * libdw parses them, but evaluates them only inside libdwfl's own unwinder, which has no limit on
 * what it loads of each module. */
#pragma once

#include "native/unwind/rule.h"

struct pv_frame_state {
    const struct pv_registers *registers;
    struct pv_stack_reader *stack;
    pv_address cfa; /* 0 while it is being computed */
};

enum pv_step_result pv_expression_evaluate(const struct pv_dwarf_op *operations, size_t count,
                                           const struct pv_frame_state *frame, uint64_t *result);
