#include "heap/dominators.h"

#include "base/alloc.h"

enum {
    PENDING_LIMIT = 1024 /* for one node, which past this is not worth pruning */
};

/* In place of the last link of a list, with that link's source. */
#define IS_SOURCE (UINT32_C(1) << 31)

/* A node on the search's path. */
struct visit {
    uint32_t node, position;
    uint32_t first_pending : 31;
    uint32_t is_kept : 1; /* it is not to be pruned */
};

/* A reference that is not of the search's tree, in the list of its target. */
struct link {
    uint32_t source, next; /* 1 + an index, or a source with IS_SOURCE */
};

/* Such a reference, while its source may still be pruned. */
struct pending {
    uint32_t target;
    uint32_t earlier_source; /* that was noted for the target before */
};

/* Two of the fields serve twice, as memory is what limits the size of a heap. */
struct vertex {
    uint32_t parent; /* in the search's tree; later compressed */
    uint32_t semi;   /* during the search: the last source that was noted for it */
    uint32_t best;   /* until it is processed: its first link */
};

struct search {
    const struct pv_heap_graph *graph;
    uint32_t *numbers;
    struct pv_heap_monitor *monitor;
    PV_ARRAY(struct vertex) vertices;
    PV_ARRAY(struct visit) path;
    PV_ARRAY(struct pending) pending;
    PV_ARRAY(struct link) links;
};

static void search_release(struct search *search)
{
    PV_ARRAY_RELEASE(&search->vertices);
    PV_ARRAY_RELEASE(&search->path);
    PV_ARRAY_RELEASE(&search->pending);
    PV_ARRAY_RELEASE(&search->links);
}

static void enter(struct search *search, uint32_t node, uint32_t parent,
                  struct pv_heap_edges *edges)
{
    search->numbers[node] = (uint32_t)search->vertices.count;
    PV_PUSH(&search->vertices, (struct vertex){.parent = parent});
    PV_PUSH(&search->path, (struct visit){node, 0, (uint32_t)search->pending.count, false});
    pv_heap_graph_open(search->graph, node, edges);
    search->monitor->done++;
}

/* Keeps a reference between two numbers, unless it says nothing new. */
static void note(struct search *search, uint32_t source, uint32_t target)
{
    struct vertex *vertex = &search->vertices.items[target];
    if (target == source || vertex->parent == 0 || vertex->semi == source)
        return;
    PV_PUSH(&search->pending, (struct pending){target, vertex->semi});
    vertex->semi = source;
}

/* Every path through a pruned node goes through its parent, and what it refers to was reached
 * before it. So its references may as well be its parent's. */
static void prune(struct search *search, struct visit visit)
{
    uint32_t parent = search->vertices.items[--search->vertices.count].parent;
    search->numbers[visit.node] = PV_NODE_PRUNED;
    size_t end = search->pending.count;
    search->pending.count = visit.first_pending;
    for (size_t i = visit.first_pending; i < end; i++) {
        struct pending pending = search->pending.items[i];
        search->vertices.items[pending.target].semi = pending.earlier_source;
        note(search, parent, pending.target);
    }
}

static void settle(struct search *search, struct visit visit)
{
    while (search->pending.count > visit.first_pending) {
        struct pending pending = search->pending.items[--search->pending.count];
        struct vertex *target = &search->vertices.items[pending.target];
        uint32_t source = search->numbers[visit.node];
        if (target->best)
            PV_PUSH(&search->links, (struct link){source, target->best});
        target->best = target->best ? (uint32_t)search->links.count : source | IS_SOURCE;
    }
}

static void leave(struct search *search, struct pv_heap_edges *edges)
{
    struct visit visit = search->path.items[--search->path.count];
    bool is_last = search->numbers[visit.node] + 1 == search->vertices.count;
    if (is_last && !visit.is_kept && search->path.count &&
        pv_heap_graph_has_one_referrer(search->graph, visit.node))
        prune(search, visit);
    else
        settle(search, visit);
    if (!search->path.count)
        return;
    struct visit *parent = &search->path.items[search->path.count - 1];
    *edges = (struct pv_heap_edges){parent->position, search->graph->starts[parent->node + 1],
                                    .target = visit.node};
}

/* Until the search starts from it, a root is marked as done. */
static bool search_from(struct search *search, uint32_t root)
{
    struct pv_heap_edges edges;
    enter(search, root, 0, &edges);
    while (search->path.count) {
        if (!pv_heap_monitor_allows(search->monitor, sizeof(struct vertex)))
            return false;
        if (!pv_heap_graph_next(search->graph, &edges)) {
            leave(search, &edges);
            continue;
        }
        struct visit *visit = &search->path.items[search->path.count - 1];
        uint32_t source = search->numbers[visit->node], target = search->numbers[edges.target];
        visit->position = edges.position;
        if (search->pending.count - visit->first_pending > PENDING_LIMIT) {
            visit->is_kept = true;
            settle(search, *visit);
        }
        if (target == PV_NODE_UNSEEN)
            enter(search, edges.target, source, &edges);
        else if (target < PV_NODE_PRUNED)
            note(search, source, target);
    }
    return true;
}

/* The vertex with the least semidominator on the way up from `number` through those that are above
 * `limit`, which were processed. That path is reversed on the way up, and compressed on the way
 * back. */
static uint32_t evaluate(struct vertex *vertices, uint32_t number, uint32_t limit)
{
    uint32_t below = 0, top = number;
    while (vertices[top].parent > limit) {
        uint32_t above = vertices[top].parent;
        vertices[top].parent = below;
        below = top;
        top = above;
    }
    while (below) {
        struct vertex *vertex = &vertices[below];
        uint32_t next = vertex->parent;
        if (vertices[vertices[top].best].semi < vertices[vertex->best].semi)
            vertex->best = vertices[top].best;
        vertex->parent = vertices[top].parent;
        top = below;
        below = next;
    }
    return vertices[number].best;
}

static uint32_t find_semidominator(struct search *search, uint32_t number)
{
    struct vertex *vertices = search->vertices.items;
    uint32_t least = vertices[number].parent;
    for (uint32_t next = vertices[number].best; next;) {
        struct link link =
            next & IS_SOURCE ? (struct link){next & ~IS_SOURCE, 0} : search->links.items[next - 1];
        uint32_t source = link.source;
        next = link.next;
        uint32_t candidate =
            source < number ? source : vertices[evaluate(vertices, source, number)].semi;
        least = PV_MIN(least, candidate);
    }
    return least;
}

/* Until a vertex is processed, its entry in `result` starts the list of those whose semidominator
 * it is. Then it links that vertex into such a list, until its dominator is known. */
static void solve(struct search *search, uint32_t *result)
{
    struct vertex *vertices = search->vertices.items;
    for (uint32_t number = (uint32_t)search->vertices.count; --number > 0;) {
        for (uint32_t next, member = result[number]; member; member = next) {
            uint32_t best = evaluate(vertices, member, number);
            next = result[member];
            result[member] = vertices[best].semi < number ? best : number;
        }
        uint32_t semi = vertices[number].semi = find_semidominator(search, number);
        vertices[number].best = number;
        result[number] = semi;
        if (semi && semi != vertices[number].parent) {
            result[number] = result[semi];
            result[semi] = number;
        }
    }
    for (uint32_t number = 1; number < search->vertices.count; number++)
        if (result[number] != vertices[number].semi)
            result[number] = result[result[number]];
}

bool pv_dominators_find(const struct pv_heap_graph *graph, const pv_nodes *roots, uint32_t *numbers,
                        pv_nodes *dominators, struct pv_heap_monitor *monitor)
{
    PV_AUTO(search) search = {graph, numbers, .monitor = monitor};
    PV_PUSH(&search.vertices, (struct vertex){0});
    PV_EACH (root, roots)
        numbers[*root] = PV_NODE_DONE;
    PV_EACH (root, roots)
        if (numbers[*root] == PV_NODE_DONE && !search_from(&search, *root))
            return false;
    PV_ARRAY_RELEASE(&search.path);
    size_t count = search.vertices.count;
    if (!pv_heap_monitor_allows(monitor, count * sizeof(uint32_t)))
        return false;
    *dominators = (pv_nodes){pv_alloc(count, sizeof(uint32_t)), count, count};
    solve(&search, dominators->items);
    return true;
}
