#include "base/alloc.h"
#include "base/hash.h"
#include "heap/dominators.h"
#include "unit.h"

enum {
    NODES = 40,
    ROOTS = 2, /* the first nodes */
    MOST_EDGES = 4,
    NOWHERE = NODES,
};

struct example {
    uint32_t edge_counts[NODES];
    uint32_t targets[NODES][MOST_EDGES];
};

/* Half of the references lead to the next nodes, which makes long chains. */
static struct example make_example(uint64_t seed)
{
    struct example example;
    for (uint32_t node = 0; node < NODES; node++) {
        example.edge_counts[node] = (seed = pv_hash_word(seed + 1)) % (MOST_EDGES + 1);
        for (uint32_t i = 0; i < example.edge_counts[node]; i++) {
            seed = pv_hash_word(seed + 1);
            example.targets[node][i] = (seed & 1 ? seed / 2 : node + seed / 2 % 4) % NODES;
        }
    }
    return example;
}

static void encode(const struct example *example, struct pv_heap_graph *graph)
{
    *graph = (struct pv_heap_graph){.count = NODES,
                                    .starts = pv_alloc(NODES + 1, sizeof(*graph->starts)),
                                    .referrers = pv_alloc(NODES, sizeof(*graph->referrers))};
    for (uint32_t node = 0; node < NODES; node++) {
        for (int i = 0; i < 3; i++)
            PV_PUSH(&graph->records, 1);
        for (uint32_t i = 0, last = node; i < example->edge_counts[node]; i++) {
            uint32_t target = example->targets[node][i];
            PV_PUSH(&graph->records, target < last ? (last - target) * 2 - 1 : (target - last) * 2);
            PV_PUSH(&graph->records, 1);
            graph->referrers[target].count += target != last && graph->referrers[target].count < 2;
            last = target;
        }
        graph->starts[node + 1] = (uint32_t)graph->records.count;
    }
}

/* As a set of bits. */
static uint64_t reach_without(const struct example *example, uint32_t gone)
{
    uint64_t reached = ((UINT64_C(1) << ROOTS) - 1) & ~(UINT64_C(1) << gone);
    for (uint64_t before = 0; before != reached;) {
        before = reached;
        for (uint32_t node = 0; node < NODES; node++)
            for (uint32_t i = 0; reached >> node & 1 && i < example->edge_counts[node]; i++)
                reached |= (UINT64_C(1) << example->targets[node][i]) & ~(UINT64_C(1) << gone);
    }
    return reached;
}

static bool dominates(const pv_nodes *dominators, uint32_t upper, uint32_t lower)
{
    while (lower > upper)
        lower = dominators->items[lower];
    return lower == upper;
}

UNIT_TEST(test_node_dominates_just_what_is_lost_without_it)
{
    PV_AUTO(pv_heap_monitor) monitor = {0};
    uint32_t first_nodes[ROOTS] = {0, 1}, pruned = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct example example = make_example(seed << 32);
        PV_AUTO(pv_heap_graph) graph;
        encode(&example, &graph);
        uint32_t numbers[NODES] = {0};
        PV_AUTO_ARRAY pv_nodes dominators = {0};
        ck_assert(pv_dominators_find(&graph, &(pv_nodes){first_nodes, ROOTS, ROOTS}, numbers,
                                     &dominators, &monitor));
        uint64_t all = reach_without(&example, NOWHERE);
        bool is_right = true;
        for (uint32_t upper = 0; upper < NODES; upper++) {
            is_right &= (numbers[upper] != PV_NODE_UNSEEN) == (all >> upper & 1);
            pruned += numbers[upper] == PV_NODE_PRUNED;
            uint64_t lost = all & ~reach_without(&example, upper);
            for (uint32_t lower = 0; all >> upper & 1 && lower < NODES; lower++) {
                if (numbers[lower] == PV_NODE_UNSEEN || numbers[lower] == PV_NODE_PRUNED)
                    continue;
                is_right &=
                    (numbers[upper] != PV_NODE_PRUNED &&
                     dominates(&dominators, numbers[upper], numbers[lower])) == (lost >> lower & 1);
            }
        }
        ck_assert_msg(is_right, "example %u", (unsigned)seed);
    }
    ck_assert_uint_gt(pruned, 2000);
}
