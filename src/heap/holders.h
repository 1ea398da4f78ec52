/* Puts each object of a graph into its group, in three rounds.
 *
 * The first has what modules and frames lead to. Of the rest, an object with a higher reference
 * count than the graph explains is held by native code, and so is what it leads to. What then
 * remains is held only by cycles. A reference into an earlier round is ignored. */
#pragma once

#include "heap/groups.h"

/* `groups` is new, and comes back summed. False if the monitor stops it. */
bool pv_holders_find(const struct pv_heap_graph *graph, struct pv_holder_groups *groups,
                     struct pv_heap_monitor *monitor);
