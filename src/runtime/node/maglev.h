/* Reads the safepoints of Maglev's code. Each call that can run JavaScript has one, which leads to
 * a deoptimisation exit, and that to a translation. */
#pragma once

#include "runtime/node/code.h"

/* For code that has no table of positions: makes spans and inlinings for its calls. Between them,
 * nothing tells which function is inlined. False if the safepoints are unreadable. */
PV_MUST_CHECK bool pv_node_maglev_read_calls(struct pv_node_reader *reader,
                                             struct pv_node_code *code,
                                             pv_node_value deoptimisation_data);

/* For code that has its spans: gives each exit the position of the call that returns to it. */
void pv_node_maglev_add_exits(struct pv_node_reader *reader, struct pv_node_code *code);
