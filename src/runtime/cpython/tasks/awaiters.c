#include "runtime/cpython/tasks/awaiters.h"

enum {
    CALLBACK_LIMIT = 16, /* of one future */
    CELL_LIMIT = 16,
    FUTURE_LIMIT = 32, /* that are met on the way from one task to its awaiter */
};

/* From one task outwards, through the futures that its end would help to complete. */
struct search {
    const struct pv_awaiters *awaiters;
    struct pv_task_scan *scan;
    pv_address futures[FUTURE_LIMIT];
    size_t count;
    uint64_t owner; /* 1 + the index of the task whose group it is in, or 0 */
};

/* Programs' own callbacks may hold futures for any reason. */
static bool is_function_of(struct pv_task_scan *scan, pv_address function, const char *file)
{
    if (pv_task_scan_class(scan, function).kind != PV_CLASS_FUNCTION)
        return false;
    pv_address address = pv_heap_word(&scan->heap, function + scan->heap.layout->function.code);
    const struct pv_code *code = pv_codes_get(&scan->codes, address, PV_MOTION_MOVING);
    struct pv_source_place place;
    return code &&
           pv_codes_describe(
               &scan->codes,
               &(struct pv_runtime_frame){.code = address, .identity = code->identity}, &place) &&
           strstr(place.file, file);
}

/* Keeps the reads since `mark` only if the object leads further. */
static void consider(struct search *search, pv_address object, size_t mark)
{
    struct pv_future future;
    bool is_new = search->count < FUTURE_LIMIT && pv_future_open(search->scan, object, &future) &&
                  !pv_future_is_task(&future);
    for (size_t i = 0; i < search->count; i++)
        is_new &= search->futures[i] != object;
    if (is_new)
        search->futures[search->count++] = object;
    else
        pv_validated_drop(&search->scan->heap.reader, mark);
}

/* With `are_cells`, each item holds the object to consider. */
static void search_tuple(struct search *search, pv_address field, bool are_cells)
{
    struct pv_heap *heap = &search->scan->heap;
    struct pv_python_items items;
    if (!pv_heap_tuple(heap, pv_heap_word(heap, field), &items))
        return;
    for (uint64_t i = 0; i < PV_MIN(items.count, (uint64_t)CELL_LIMIT); i++) {
        size_t mark = pv_validated_mark(&heap->reader);
        pv_address item = pv_heap_item(heap, &items, i);
        consider(search, are_cells ? pv_heap_word(heap, item + heap->layout->any.body) : item,
                 mark);
    }
}

/* A method and a partial start with their function, and then have their self or arguments. */
static void search_callback(struct search *search, pv_address callback)
{
    struct pv_task_scan *scan = search->scan;
    struct pv_heap *heap = &scan->heap;
    enum pv_class_kind kind = pv_task_scan_class(scan, callback).kind;
    pv_address body = callback + heap->layout->any.body;
    pv_address second = body + sizeof(pv_address);
    if (kind == PV_CLASS_FUNCTION && is_function_of(scan, callback, "asyncio/tasks.py")) {
        search_tuple(search, callback + heap->layout->function.closure, true);
    } else if (kind == PV_CLASS_PARTIAL &&
               is_function_of(scan, pv_heap_word(heap, body), "asyncio/tasks.py")) {
        search_tuple(search, second, false);
    } else if (kind == PV_CLASS_METHOD &&
               is_function_of(scan, pv_heap_word(heap, body), "asyncio/taskgroups.py")) {
        pv_address owner = pv_heap_attribute(heap, pv_heap_word(heap, second), "_parent_task");
        const uint64_t *place = pv_map_find(&search->awaiters->by_address, owner);
        search->owner = place ? *place : 0;
    }
}

static void search_callbacks(struct search *search, pv_address object)
{
    struct pv_task_scan *scan = search->scan;
    struct pv_heap *heap = &scan->heap;
    struct pv_future future;
    if (!pv_future_open(scan, object, &future))
        return;
    search_callback(search, pv_future_get(scan, &future, PV_FUTURE_FIRST_CALLBACK));
    pv_address list = pv_future_get(scan, &future, PV_FUTURE_CALLBACKS);
    struct pv_python_items entries, entry;
    if (!list || !pv_heap_list(heap, list, &entries))
        return;
    for (uint64_t i = 0; i < PV_MIN(entries.count, (uint64_t)CALLBACK_LIMIT); i++)
        if (pv_heap_tuple(heap, pv_heap_item(heap, &entries, i), &entry))
            search_callback(search, pv_heap_item(heap, &entry, 0));
}

static uint32_t find_awaiter(const struct pv_awaiters *awaiters, struct pv_task_scan *scan,
                             size_t index)
{
    struct search search = {awaiters, scan, {scan->tasks->list.items[index].address}, 1, 0};
    size_t mark = pv_validated_mark(&scan->heap.reader);
    const uint64_t *waiting = NULL;
    for (size_t i = 0; i < search.count; i++) {
        waiting = pv_map_find(&awaiters->by_waiter, search.futures[i]);
        if (waiting)
            break;
        search_callbacks(&search, search.futures[i]);
    }
    uint64_t place = waiting ? *waiting : search.owner;
    if (!place)
        return PV_NO_AWAITER;
    /* A TaskGroup's parent task is the awaiter whatever it is doing now. Any other awaiter must
     * still be suspended where it was seen. */
    const struct pv_task_reads *awaiter = &awaiters->reads.items[place - 1];
    const struct pv_read_set parts[] = {awaiters->reads.items[index].identity,
                                        pv_validated_since(&scan->heap.reader, mark),
                                        waiting ? awaiter->whole : awaiter->identity};
    return pv_task_scan_confirm(scan, parts, PV_COUNT(parts)) ? (uint32_t)place - 1 : PV_NO_AWAITER;
}

void pv_awaiters_link(struct pv_awaiters *awaiters, struct pv_task_scan *scan)
{
    struct pv_runtime_task *tasks = scan->tasks->list.items;
    pv_map_clear(&awaiters->by_address);
    pv_map_clear(&awaiters->by_waiter);
    for (size_t i = 0; i < awaiters->reads.count; i++) {
        *pv_map_slot(&awaiters->by_address, tasks[i].address) = i + 1;
        if (awaiters->reads.items[i].waiter)
            *pv_map_slot(&awaiters->by_waiter, awaiters->reads.items[i].waiter) = i + 1;
    }
    size_t mark = pv_validated_mark(&scan->heap.reader);
    for (size_t i = 0; i < awaiters->reads.count; i++) {
        tasks[i].awaiter = find_awaiter(awaiters, scan, i);
        pv_validated_drop(&scan->heap.reader, mark);
    }
}

void pv_awaiters_release(struct pv_awaiters *awaiters)
{
    PV_ARRAY_RELEASE(&awaiters->reads);
    pv_map_release(&awaiters->by_address);
    pv_map_release(&awaiters->by_waiter);
}
