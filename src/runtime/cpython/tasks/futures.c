#include "runtime/cpython/tasks/futures.h"

/* No header has the C structs. A future's fields are counted in words from its start, and a task's
 * own from the end of the future within it, whose size patch releases change. */
static const struct {
    const char *attribute;
    unsigned word;
} fields[] = {
    [PV_FUTURE_LOOP] = {"_loop", 0},           [PV_FUTURE_FIRST_CALLBACK] = {NULL, 1},
    [PV_FUTURE_CALLBACKS] = {"_callbacks", 3}, [PV_TASK_WAITER] = {"_fut_waiter", 0},
    [PV_TASK_COROUTINE] = {"_coro", 1},        [PV_TASK_NAME] = {"_name", 2},
};

enum {
    NODE_WORD = 4
};

bool pv_future_open(struct pv_task_scan *scan, pv_address object, struct pv_future *future)
{
    *future = (struct pv_future){object, pv_task_scan_class(scan, object)};
    return future->class.kind == PV_CLASS_C_FUTURE ||
           future->class.kind == PV_CLASS_PYTHON_FUTURE || pv_future_is_task(future);
}

uint64_t pv_task_fields_offset(const struct pv_heap *heap, pv_address type)
{
    const struct pv_python *python = &heap->python;
    pv_address future_type = pv_python_word(python, type + heap->layout->any.base_type);
    return pv_python_word(python, future_type + python->layout.type.basic_size) +
           heap->layout->task.gap;
}

pv_address pv_future_get(struct pv_task_scan *scan, const struct pv_future *future,
                         enum pv_future_field field)
{
    struct pv_heap *heap = &scan->heap;
    if (future->class.kind != PV_CLASS_C_FUTURE && future->class.kind != PV_CLASS_C_TASK)
        return fields[field].attribute
                   ? pv_heap_attribute(heap, future->address, fields[field].attribute)
                   : 0;
    uint64_t start = field >= PV_TASK_WAITER ? pv_task_fields_offset(heap, future->class.base)
                                             : heap->layout->any.body;
    return pv_heap_word(heap, future->address + start + fields[field].word * sizeof(pv_address));
}

uint64_t pv_task_node_offset(const struct pv_heap *heap, pv_address type)
{
    return pv_task_fields_offset(heap, type) + NODE_WORD * sizeof(pv_address);
}
