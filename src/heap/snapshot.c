#include "heap/snapshot.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "heap/holders.h"
#include "heap/memory_use.h"
#include "heap/ranking.h"

enum {
    STEP_WORK = 2048, /* the bytes that a step counts as, for the pace of the monitor's checks */
    /* Each word of a container is read once, and again if that changes. */
    SLOTS_FOR_WORD = 6,
};

/* The set is given up as soon as a limit is passed. */
static void scan_objects(struct pv_heap_scan *scan, uint64_t limit, struct pv_heap_monitor *monitor)
{
    while (pv_heap_scan_step(scan)) {
        monitor->done = scan->object_count;
        if (scan->objects && scan->object_count > limit)
            pv_heap_monitor_stop(
                monitor, "the heap has over %" PRIu64 " objects; --max-objects raises that", limit);
        if (!pv_heap_monitor_allows(monitor, STEP_WORK) && scan->objects) {
            pv_address_set_release(scan->objects);
            scan->objects = NULL;
            scan->process->reader->wants_references = false;
        }
    }
}

static bool find_holders(struct pv_heap_process *process, struct pv_address_set *objects,
                         struct pv_heap_monitor *monitor, struct pv_heap_snapshot *snapshot)
{
    PV_AUTO(pv_heap_graph) graph = {0};
    PV_AUTO(pv_holder_groups) groups;
    pv_holder_groups_init(&groups, &process->labels);
    if (!pv_heap_graph_build(&graph, process, objects, monitor, &snapshot->losses))
        return false;
    pv_address_set_release(objects);
    if (!pv_holders_find(&graph, &groups, monitor))
        return false;
    pv_heap_graph_release(&graph);
    pv_ranking_fill((struct pv_holder_paths){&groups, process->runtime}, snapshot);
    return true;
}

static void describe(struct pv_heap_process *process, struct pv_heap_snapshot *snapshot)
{
    struct pv_process *target = process->memory->process;
    PV_AUTO(pv_text) command = {0};
    pv_process_command(target, &command);
    snapshot->pid = target->pid;
    snapshot->is_core = target->core != NULL;
    snapshot->command = pv_strdup(pv_text_string(&command));
    snapshot->runtime = pv_strdup(process->runtime->title);
}

static struct pv_error *nothing_found(const struct pv_heap_snapshot *snapshot)
{
    return pv_error_remedy(
        pv_error_new(PV_UNSUPPORTED, "no object was found in process %d", snapshot->pid), "%s",
        snapshot->is_core ? "the core may be cut short, or lack anonymous memory"
                          : "its allocator is unknown, as that of a free-threaded debug build is");
}

struct pv_error *pv_heap_snapshot_read(struct pv_heap_process *process,
                                       const struct pv_heap_options *options,
                                       struct pv_heap_snapshot *snapshot)
{
    PV_AUTO(pv_heap_monitor) monitor = {0};
    PV_TRY(pv_heap_monitor_begin(&monitor, options->listener));
    describe(process, snapshot);
    PV_AUTO(pv_address_set) objects = {0};
    PV_AUTO(pv_heap_scan) scan;
    pv_heap_scan_begin(&scan, process);
    scan.objects = options->types_only ? NULL : &objects;
    scan_objects(&scan, options->object_limit ?: PV_DEFAULT_OBJECT_LIMIT, &monitor);
    pv_memory_use_find(&scan, &snapshot->memory);
    PV_TRY(pv_heap_process_check(process));
    if (!scan.object_count)
        return nothing_found(snapshot);
    pv_heap_scan_list_types(&scan, &snapshot->types);
    snapshot->losses.bytes = scan.unclear_bytes + snapshot->memory.parts[PV_MEMORY_SWAP];
    if (options->types_only)
        return NULL;

    process->reader->slots_left = scan.resident / sizeof(pv_address) * SLOTS_FOR_WORD;
    snapshot->has_holders = scan.objects && find_holders(process, &objects, &monitor, snapshot);
    snapshot->limit = snapshot->has_holders ? NULL : PV_TAKE(monitor.limit);
    return NULL;
}

struct pv_error *pv_heap_snapshot_take(struct pv_passive *memory,
                                       const struct pv_heap_options *options,
                                       struct pv_heap_snapshot *snapshot)
{
    PV_AUTO(pv_heap_process) process = {0};
    struct pv_heap_wishes wishes = {!options->types_only, options->shows_keys};
    PV_TRY(pv_heap_process_open(&process, memory, wishes));
    return pv_heap_snapshot_read(&process, options, snapshot);
}
