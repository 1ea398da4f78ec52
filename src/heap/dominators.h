/* Finds the dominator of each node that some roots lead to: the nearest through which all paths to
 * it go, so that it would be freed if that one were. It is Lengauer and Tarjan's method.
 *
 * Most of a heap is trees, in which a node's only referrer is its dominator. Those nodes are pruned
 * during the search, and take no more memory. The others get numbers, from 1; 0 stands above all
 * roots. References to a root, or to a node that is done, are ignored. */
#pragma once

#include "heap/graph.h"

/* What a node has in place of a number. */
#define PV_NODE_UNSEEN 0
#define PV_NODE_PRUNED (UINT32_MAX - 1)
#define PV_NODE_DONE UINT32_MAX

typedef PV_ARRAY(uint32_t) pv_nodes;

/* `numbers` has an entry for each node, and no root is done. Sets those of the unseen nodes that
 * are reached, and fills the empty `dominators` with a number for each number. False if the monitor
 * stops it. */
bool pv_dominators_find(const struct pv_heap_graph *graph, const pv_nodes *roots, uint32_t *numbers,
                        pv_nodes *dominators, struct pv_heap_monitor *monitor);
