#include "heap/graph.h"

#include "base/alloc.h"

enum {
    LONGEST_NUMBER = 10,
    CERTAIN_LIMIT = 31,
    ATTEMPTS = 4,
    /* Another attempt flushes the cache, so it is only for large containers, and only so often. */
    RETRIED_SIZE = 4096,
    RETRY_LIMIT = 1000,
    WORK = 32, /* the bytes that one object counts as, for the pace of the monitor's checks */
};

#define RECORDS_LIMIT (UINT32_MAX - 4 * LONGEST_NUMBER)

struct builder {
    struct pv_heap_graph *graph;
    struct pv_heap_process *process;
    struct pv_address_set *objects;
    struct pv_heap_monitor *monitor;
    uint32_t node, target; /* of the record that is being written, and of its last reference */
    uint64_t strays;       /* its references that led to no object */
    uint64_t retries;
};

static void put_number(struct pv_heap_graph *graph, uint64_t number)
{
    uint8_t *bytes = PV_RESERVE(&graph->records, graph->records.count + LONGEST_NUMBER);
    for (; number >= 0x80; number >>= 7)
        bytes[graph->records.count++] = (uint8_t)(number | 0x80);
    bytes[graph->records.count++] = (uint8_t)number;
}

static bool has_room(struct builder *builder, uint64_t bytes)
{
    if (builder->graph->records.count >= RECORDS_LIMIT)
        pv_heap_monitor_stop(builder->monitor, "the heap has too many references");
    return pv_heap_monitor_allows(builder->monitor, bytes);
}

static void count_referrer(struct pv_heap_graph *graph, uint32_t node, bool is_new, bool is_certain)
{
    struct pv_heap_referrers *referrers = &graph->referrers[node];
    referrers->count += is_new && referrers->count < 2;
    referrers->certain += is_certain && referrers->certain < CERTAIN_LIMIT;
}

static void compare_counts(struct pv_heap_graph *graph)
{
    struct pv_heap_edges edges;
    for (uint32_t node = 0; node < graph->count; node++) {
        struct pv_heap_referrers *referrers = &graph->referrers[node];
        referrers->are_all_certain =
            referrers->certain && referrers->certain < CERTAIN_LIMIT &&
            referrers->certain == pv_heap_graph_open(graph, node, &edges).references;
    }
}

static void add_reference(void *context, pv_address address, uint32_t label, bool is_certain)
{
    struct builder *builder = context;
    struct pv_heap_process *process = builder->process;
    uint32_t target;
    if (!pv_address_set_find(builder->objects, address, &target)) {
        builder->strays += is_certain && !process->part->is_static(process->reader, address);
        return;
    }
    if (!has_room(builder, sizeof(uint64_t)))
        return;
    uint32_t step = target - builder->target;
    put_number(builder->graph, step >> 31 ? ~step << 1 | 1 : step << 1);
    put_number(builder->graph, (uint64_t)label << 1 | is_certain);
    count_referrer(builder->graph, target, step != 0, is_certain);
    builder->target = target;
}

/* Replaces the node's record. False if the object has gone or changed. */
static bool write_record(struct builder *builder, struct pv_block room,
                         struct pv_heap_object *object)
{
    struct pv_heap_graph *graph = builder->graph;
    struct pv_heap_process *process = builder->process;
    graph->records.count = graph->starts[builder->node];
    builder->target = builder->node;
    builder->strays = 0;
    bool is_there = process->part->read(process->reader, room, true, object);
    if (!is_there)
        *object = (struct pv_heap_object){0};
    put_number(graph, object->type);
    put_number(graph, object->size + object->extra_size - object->inner_size);
    put_number(graph, object->references);
    return is_there &&
           process->part->list_references(process->reader, object,
                                          (struct pv_reference_visitor){add_reference, builder});
}

static void add_node(struct builder *builder, struct pv_block room, struct pv_heap_losses *losses)
{
    struct pv_heap_graph *graph = builder->graph;
    struct pv_heap_object object;
    graph->starts[builder->node] = (uint32_t)graph->records.count;
    bool is_whole = write_record(builder, room, &object);
    for (int attempt = 1; !is_whole && object.size >= RETRIED_SIZE && attempt < ATTEMPTS &&
                          builder->retries < RETRY_LIMIT && has_room(builder, WORK);
         attempt++, builder->retries++) {
        pv_passive_forget_all(builder->process->memory);
        is_whole = write_record(builder, room, &object);
    }
    losses->objects += !is_whole;
    losses->references += builder->strays;
    if (object.name)
        PV_PUSH(&graph->roots, (struct pv_heap_root){builder->node, object.name, PV_ROOT_HINT});
}

static void add_roots(struct builder *builder, struct pv_heap_losses *losses)
{
    struct pv_heap_process *process = builder->process;
    PV_AUTO_ARRAY pv_roots roots = {0};
    process->part->list_roots(process->reader, &roots);
    PV_EACH (root, &roots) {
        uint32_t node;
        if (!pv_address_set_find(builder->objects, root->object, &node)) {
            losses->references += root->kind != PV_ROOT_HINT &&
                                  !process->part->is_static(process->reader, root->object);
            continue;
        }
        PV_PUSH(&builder->graph->roots, (struct pv_heap_root){node, root->label, root->kind});
        if (root->kind != PV_ROOT_HINT)
            count_referrer(builder->graph, node, true, root->kind == PV_ROOT_VARIABLE);
    }
}

bool pv_heap_graph_build(struct pv_heap_graph *graph, struct pv_heap_process *process,
                         struct pv_address_set *objects, struct pv_heap_monitor *monitor,
                         struct pv_heap_losses *losses)
{
    struct builder builder = {graph, process, objects, monitor, .node = 0};
    *graph = (struct pv_heap_graph){.count = (uint32_t)objects->count};
    monitor->stage = PV_STAGE_REFERENCES;
    monitor->total = graph->count;
    monitor->done = 0;
    if (!pv_heap_monitor_allows(monitor, objects->count * (sizeof(*graph->starts) + 1)))
        return false;
    graph->starts = pv_alloc(graph->count + 1, sizeof(*graph->starts));
    graph->referrers = pv_alloc(graph->count, sizeof(*graph->referrers));
    pv_address_set_number(objects);
    pv_passive_forget_all(process->memory);
    add_roots(&builder, losses);

    uint64_t position = 0;
    pv_address address = pv_address_set_next(objects, &position);
    for (; address && has_room(&builder, WORK); monitor->done = ++builder.node) {
        if (process->memory->has_ended)
            pv_heap_monitor_stop(monitor, "it ended before they were read");
        pv_address next = pv_address_set_next(objects, &position);
        add_node(&builder, (struct pv_block){address, (next ?: INT64_MAX) - address}, losses);
        address = next;
    }
    graph->starts[graph->count] = (uint32_t)graph->records.count;
    if (monitor->limit)
        return false;
    compare_counts(graph);
    return true;
}

void pv_heap_graph_release(struct pv_heap_graph *graph)
{
    free(graph->starts);
    PV_ARRAY_RELEASE(&graph->records);
    free(graph->referrers);
    PV_ARRAY_RELEASE(&graph->roots);
    *graph = (struct pv_heap_graph){0};
}
