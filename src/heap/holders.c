#include "heap/holders.h"

#include "base/alloc.h"
#include "heap/dominators.h"

/* A node whose references have yet to be followed. */
struct named {
    uint32_t node, group;
};

struct naming {
    const struct pv_heap_graph *graph;
    struct pv_holder_groups *groups;
    struct pv_heap_monitor *monitor;
    uint32_t *numbers;

    /* Of one round. */
    pv_nodes roots, dominators;
    uint32_t *group_by_number; /* 0 until it has one, but for the number 0 */
    PV_ARRAY(struct named) level, next_level;
};

static void end_round(struct naming *naming)
{
    PV_ARRAY_RELEASE(&naming->roots);
    PV_ARRAY_RELEASE(&naming->dominators);
    free(PV_TAKE(naming->group_by_number));
    PV_ARRAY_RELEASE(&naming->level);
    PV_ARRAY_RELEASE(&naming->next_level);
}

static void naming_release(struct naming *naming)
{
    end_round(naming);
    free(naming->numbers);
}

/* A node's dominator is on every path to it, and so has its group already. */
static uint32_t reach(struct naming *naming, uint32_t node, uint32_t via, uint32_t label)
{
    uint32_t number = naming->numbers[node];
    if (number == PV_NODE_DONE)
        return 0;
    uint32_t *known = number == PV_NODE_PRUNED ? NULL : &naming->group_by_number[number];
    if (known && *known) {
        pv_holder_groups_add_referrer(naming->groups, *known, via, label);
        return *known;
    }
    struct pv_heap_edges edges;
    struct pv_heap_node head = pv_heap_graph_open(naming->graph, node, &edges);
    struct pv_arrival arrival = {
        .parent = known ? naming->group_by_number[naming->dominators.items[number]] : via,
        .via = via,
        .label = label,
        .is_leaf = edges.position == edges.end,
    };
    uint32_t group = pv_holder_groups_add(naming->groups, arrival, head);
    if (known)
        *known = group;
    if (!arrival.is_leaf)
        PV_PUSH(&naming->next_level, (struct named){node, group});
    naming->monitor->done++;
    return group;
}

/* Breadth first, so that each object gets its shortest path. */
static bool spread(struct naming *naming)
{
    while (naming->next_level.count) {
        PV_SWAP(naming->level, naming->next_level);
        naming->next_level.count = 0;
        PV_EACH (named, &naming->level) {
            struct pv_heap_edges edges;
            pv_heap_graph_open(naming->graph, named->node, &edges);
            while (pv_heap_graph_next(naming->graph, &edges)) {
                if (!pv_heap_monitor_allows(naming->monitor, sizeof(struct pv_holder_group) / 2))
                    return false;
                if (!edges.is_repeat)
                    reach(naming, edges.target, named->group, edges.label);
            }
        }
    }
    return true;
}

static bool begin_round(struct naming *naming, uint32_t top)
{
    if (!pv_dominators_find(naming->graph, &naming->roots, naming->numbers, &naming->dominators,
                            naming->monitor))
        return false;
    naming->group_by_number = pv_alloc(naming->dominators.count, sizeof(uint32_t));
    naming->group_by_number[0] = top;
    return true;
}

static void finish_round(struct naming *naming)
{
    for (uint32_t node = 0; node < naming->graph->count; node++)
        if (naming->numbers[node] != PV_NODE_UNSEEN)
            naming->numbers[node] = PV_NODE_DONE;
    end_round(naming);
}

/* A module and its dict have one label, and become one group. Globals are named before the locals
 * that refer to them too. */
static bool name_from_program(struct naming *naming)
{
    PV_EACH (root, &naming->graph->roots)
        if (root->kind != PV_ROOT_HINT)
            PV_PUSH(&naming->roots, root->node);
    if (!begin_round(naming, PV_GROUP_TOP))
        return false;
    uint32_t module = PV_GROUP_TOP;
    PV_EACH (root, &naming->graph->roots) {
        if (root->kind != PV_ROOT_MODULE || naming->group_by_number[naming->numbers[root->node]])
            continue;
        bool is_same = module && naming->groups->list.items[module].label == root->label;
        if (is_same)
            naming->dominators.items[naming->numbers[root->node]] = naming->numbers[root[-1].node];
        module = reach(naming, root->node, is_same ? module : PV_GROUP_TOP,
                       is_same ? PV_AS_PART : root->label);
        naming->groups->list.items[module].is_module = true;
    }
    if (!spread(naming))
        return false;
    PV_EACH (root, &naming->graph->roots)
        if (root->kind == PV_ROOT_VARIABLE)
            reach(naming, root->node, PV_GROUP_TOP, root->label);
    return spread(naming);
}

/* The numbers of the unseen nodes serve as counters meanwhile. */
static bool list_native_roots(struct naming *naming)
{
    const struct pv_heap_graph *graph = naming->graph;
    uint32_t *counts = naming->numbers;
    struct pv_heap_edges edges;
    for (uint32_t node = 0; node < graph->count; node++) {
        if (counts[node] == PV_NODE_DONE)
            continue;
        pv_heap_graph_open(graph, node, &edges);
        while (pv_heap_graph_next(graph, &edges))
            counts[edges.target] += counts[edges.target] != PV_NODE_DONE;
    }
    for (uint32_t node = 0; node < graph->count; node++) {
        if (counts[node] == PV_NODE_DONE)
            continue;
        if (!pv_heap_monitor_allows(naming->monitor, sizeof(node)))
            return false;
        if (pv_heap_graph_open(graph, node, &edges).references > counts[node])
            PV_PUSH(&naming->roots, node);
        counts[node] = PV_NODE_UNSEEN;
    }
    return true;
}

static int compare_nodes(const void *left, const void *right)
{
    return PV_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool name_from_native_code(struct naming *naming)
{
    if (!list_native_roots(naming) || !begin_round(naming, PV_GROUP_TOP))
        return false;
    PV_EACH (root, &naming->graph->roots)
        if (naming->roots.count && bsearch(&root->node, naming->roots.items, naming->roots.count,
                                           sizeof(root->node), compare_nodes))
            reach(naming, root->node, PV_GROUP_TOP, root->label);
    naming->group_by_number[0] = PV_GROUP_NATIVE;
    PV_EACH (root, &naming->roots) {
        if (!pv_heap_monitor_allows(naming->monitor, sizeof(struct named)))
            return false;
        if (!naming->group_by_number[naming->numbers[*root]])
            reach(naming, *root, PV_GROUP_NATIVE, PV_AS_INSIDE);
    }
    return spread(naming);
}

static void name_garbage(struct naming *naming)
{
    struct pv_arrival arrival = {PV_GROUP_GARBAGE, PV_GROUP_GARBAGE, PV_AS_INSIDE, false};
    struct pv_heap_edges edges;
    for (uint32_t node = 0; node < naming->graph->count; node++)
        if (naming->numbers[node] == PV_NODE_UNSEEN)
            pv_holder_groups_add(naming->groups, arrival,
                                 pv_heap_graph_open(naming->graph, node, &edges));
}

bool pv_holders_find(const struct pv_heap_graph *graph, struct pv_holder_groups *groups,
                     struct pv_heap_monitor *monitor)
{
    monitor->stage = PV_STAGE_HOLDERS;
    monitor->total = 2 * (uint64_t)graph->count; /* each is searched, and then named */
    monitor->done = 0;
    if (!pv_heap_monitor_allows(monitor, graph->count * sizeof(uint32_t)))
        return false;
    PV_AUTO(naming) naming = {graph, groups, monitor,
                              .numbers = pv_alloc(graph->count, sizeof(uint32_t))};
    if (!name_from_program(&naming))
        return false;
    finish_round(&naming);
    if (!name_from_native_code(&naming))
        return false;
    finish_round(&naming);
    name_garbage(&naming);
    pv_holder_groups_sum(groups);
    return true;
}
