#include "runtime/cpython/tasks/registry.h"

#include "runtime/cpython/tasks/futures.h"

enum {
    ATTEMPTS = 8,
    SET_LIMIT = 1 << 22,
    /* How much of each struct is searched for lists. */
    THREAD_SIZE = 2 << 10,
    INTERPRETER_SIZE = 32 << 10,
    /* All states are alike, so only a few of thousands are searched. */
    SEARCHED_THREADS = 8,
};

void pv_task_registry_find(struct pv_task_registry *registry, struct pv_task_scan *scan)
{
    struct pv_heap *heap = &scan->heap;
    const struct pv_python *python = &heap->python;
    pv_address interpreter = python->main_interpreter;
    pv_address weak_set =
        pv_python_global(python, interpreter, "asyncio.tasks", heap->layout->task.registry);
    registry->set = weak_set ? pv_python_attribute(python, weak_set, "data") : registry->set;
    if (!heap->layout->task.is_linked || !registry->set)
        return;
    registry->task_type =
        registry->task_type ?: pv_python_global(python, interpreter, "_asyncio", "Task");
    pv_linked_list_find_heads(heap, interpreter, INTERPRETER_SIZE, &registry->interpreter_heads);
    for (size_t i = 0; i < PV_MIN(scan->states->list.count, (size_t)SEARCHED_THREADS); i++)
        pv_linked_list_find_heads(heap, scan->states->list.items[i].state.address, THREAD_SIZE,
                                  &registry->thread_heads);
}

/* Entries stay in their place until the table is replaced. */
static bool copy_set(struct pv_heap *heap, pv_address object, struct pv_addresses *keys)
{
    size_t mark = pv_validated_mark(&heap->reader);
    struct pv_python_set set;
    if (!pv_heap_set(heap, object, &set) || set.size > SET_LIMIT)
        return false;
    /* Its first read is the count, which may change. */
    struct pv_read_set table = pv_validated_since(&heap->reader, mark + 1);
    for (uint64_t i = 0; i < set.size; i++) {
        pv_address key = pv_heap_set_key(heap, &set, i);
        pv_validated_drop(&heap->reader, table.end);
        if (key)
            PV_PUSH(&keys->list, key);
    }
    return pv_validated_confirm(&heap->reader, &table, 1);
}

static bool list_set(struct pv_heap *heap, pv_address set, struct pv_addresses *tasks)
{
    bool is_whole = false;
    for (int attempt = 0; attempt < ATTEMPTS && !is_whole; attempt++) {
        pv_validated_retry(&heap->reader, 0);
        is_whole = copy_set(heap, set, tasks);
    }
    pv_addresses_sort(tasks);
    PV_EACH (reference, &tasks->list)
        *reference = pv_python_word(&heap->python, *reference + heap->layout->any.body);
    return is_whole;
}

/* Other lists hold no task at their start. Any one node may be going, so three are looked at. */
static bool holds_tasks(struct pv_task_scan *scan, pv_address head, uint64_t node_offset)
{
    const struct pv_python *python = &scan->heap.python;
    pv_address first = pv_python_word(python, head);
    const pv_address nodes[] = {first, pv_python_word(python, first),
                                pv_python_word(python, head + sizeof(pv_address))};
    for (size_t i = 0; i < PV_COUNT(nodes) && first != head; i++)
        if (pv_task_scan_class(scan, nodes[i] - node_offset).kind == PV_CLASS_C_TASK)
            return true;
    return false;
}

static bool list_linked(const struct pv_task_registry *registry, struct pv_task_scan *scan,
                        pv_address owner, const struct pv_addresses *heads,
                        struct pv_addresses *tasks)
{
    uint64_t node_offset = pv_task_node_offset(&scan->heap, registry->task_type);
    size_t first = tasks->list.count;
    bool is_whole = true;
    PV_EACH (offset, &heads->list)
        if (holds_tasks(scan, owner + *offset, node_offset))
            is_whole &= pv_linked_list_walk(&scan->heap, owner + *offset, tasks);
    for (size_t i = first; i < tasks->list.count; i++)
        tasks->list.items[i] -= node_offset;
    return is_whole;
}

bool pv_task_registry_list(const struct pv_task_registry *registry, struct pv_task_scan *scan,
                           struct pv_addresses *tasks)
{
    bool is_whole = !registry->set || list_set(&scan->heap, registry->set, tasks);
    if (!registry->task_type)
        return is_whole;
    PV_EACH (listed, &scan->states->list)
        if (!listed->in_subinterpreter)
            is_whole &=
                list_linked(registry, scan, listed->state.address, &registry->thread_heads, tasks);
    return list_linked(registry, scan, scan->heap.python.main_interpreter,
                       &registry->interpreter_heads, tasks) &&
           is_whole;
}

void pv_task_registry_release(struct pv_task_registry *registry)
{
    PV_ARRAY_RELEASE(&registry->thread_heads.list);
    PV_ARRAY_RELEASE(&registry->interpreter_heads.list);
}
