/* The objects of a heap and their references, in about 8 bytes an object and 3 a reference.
 *
 * Nodes are numbered in order of address. Each has a record of varints: its type, its size, its
 * reference count, and then for each reference the step from the last target, and the label
 * with a bit for whether the reference is certain.
 *
 * One that is not may be a stale word. It is passed over if certain ones explain all of its
 * target's reference count. */
#pragma once

#include "heap/monitor.h"
#include "heap/scan.h"

struct pv_heap_root {
    uint32_t node, label;
    enum pv_root_kind kind;
};

struct pv_heap_referrers {
    uint8_t count : 2;   /* up to 2, without repeats */
    uint8_t certain : 5; /* up to 31 */
    uint8_t are_all_certain : 1;
};

/* All zeros is empty. */
struct pv_heap_graph {
    uint32_t count;
    uint32_t *starts; /* of each record, and the end of the last */
    PV_ARRAY(uint8_t) records;
    struct pv_heap_referrers *referrers;
    PV_ARRAY(struct pv_heap_root) roots;
};

/* Reads each of `objects` again, with its references. False if the monitor stops it. */
bool pv_heap_graph_build(struct pv_heap_graph *graph, struct pv_heap_process *process,
                         struct pv_address_set *objects, struct pv_heap_monitor *monitor,
                         struct pv_heap_losses *losses);
void pv_heap_graph_release(struct pv_heap_graph *graph);

/* One of size 0 was gone by the time that it was read again. */
struct pv_heap_node {
    uint32_t type;
    uint64_t size, references;
};

/* A place among a node's references. */
struct pv_heap_edges {
    uint32_t position, end;
    uint32_t target, label; /* of the one that was read last */
    bool is_repeat;         /* its target is that of the one before, or the node itself */
};

/* The records are pitviper's own, so they need no checks. */
static inline uint64_t pv_heap_graph_number(const struct pv_heap_graph *graph, uint32_t *position)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = graph->records.items[(*position)++];
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static inline struct pv_heap_node pv_heap_graph_open(const struct pv_heap_graph *graph,
                                                     uint32_t node, struct pv_heap_edges *edges)
{
    *edges = (struct pv_heap_edges){graph->starts[node], graph->starts[node + 1], .target = node};
    struct pv_heap_node head;
    head.type = (uint32_t)pv_heap_graph_number(graph, &edges->position);
    head.size = pv_heap_graph_number(graph, &edges->position);
    head.references = pv_heap_graph_number(graph, &edges->position);
    return head;
}

/* False after the last. */
static inline bool pv_heap_graph_next(const struct pv_heap_graph *graph,
                                      struct pv_heap_edges *edges)
{
    for (uint32_t last = edges->target; edges->position != edges->end;) {
        uint32_t step = (uint32_t)pv_heap_graph_number(graph, &edges->position);
        uint64_t label = pv_heap_graph_number(graph, &edges->position);
        edges->target += step & 1 ? ~(step >> 1) : step >> 1;
        edges->label = (uint32_t)(label >> 1);
        edges->is_repeat = edges->target == last;
        if (label & 1 || !graph->referrers[edges->target].are_all_certain)
            return true;
    }
    return false;
}

/* Whether just one reference that is no repeat leads to the node, or one root. */
static inline bool pv_heap_graph_has_one_referrer(const struct pv_heap_graph *graph, uint32_t node)
{
    return graph->referrers[node].count < 2;
}
