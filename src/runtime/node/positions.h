/* Decodes the tables that lead from an offset in code to a function and a line.
 *
 * Each fills in the spans of `code`. V8 makes a function's table only once it needs it, so there
 * may be none. */
#pragma once

#include "runtime/node/code.h"

/* Indexes in deoptimisation data, counted from its inlining positions. */
enum {
    PV_NODE_EXIT_START = 1,
    PV_NODE_EAGER_COUNT = 2,
    PV_NODE_LAZY_COUNT = 3,
    PV_NODE_FIRST_EXIT = 4,

    PV_NODE_EXIT_WORDS = 3,
    PV_NODE_EXIT_TRANSLATION = 1,
    PV_NODE_EXIT_PC = 2,
};

uint32_t pv_node_exit_field(struct pv_node_heap *heap, pv_node_value data, int64_t index);

void pv_node_positions_of_bytecode(struct pv_node_reader *reader, struct pv_node_code *code,
                                   const struct pv_node_function *function, pv_node_value table);

/* Turns the spans of the bytecode into those of its baseline code. */
void pv_node_positions_to_baseline(struct pv_node_heap *heap, struct pv_node_code *code,
                                   pv_node_value offset_table);

/* Also fills in its inlinings. False if one of them cannot be named. */
PV_MUST_CHECK bool pv_node_positions_of_optimised(struct pv_node_reader *reader,
                                                  struct pv_node_code *code,
                                                  const struct pv_node_function *function,
                                                  pv_node_value table,
                                                  pv_node_value deoptimisation_data);
