/* Reads the fields of asyncio's futures and tasks, in both the C and the pure Python
 * implementation. */
#pragma once

#include "runtime/cpython/tasks/task_scan.h"

struct pv_future {
    pv_address address;
    struct pv_class class;
};

enum pv_future_field {
    PV_FUTURE_LOOP,
    PV_FUTURE_FIRST_CALLBACK, /* only in C */
    PV_FUTURE_CALLBACKS,      /* a list of tuples, each of which starts with one */
    PV_TASK_WAITER,           /* the future that it waits for */
    PV_TASK_COROUTINE,
    PV_TASK_NAME,
};

/* False if the object is neither a future nor a task. */
bool pv_future_open(struct pv_task_scan *scan, pv_address object, struct pv_future *future);

static inline bool pv_future_is_task(const struct pv_future *future)
{
    return future->class.kind == PV_CLASS_C_TASK || future->class.kind == PV_CLASS_PYTHON_TASK;
}

/* The field's object, or 0. In the Python implementation an unset field gives None instead. */
pv_address pv_future_get(struct pv_task_scan *scan, const struct pv_future *future,
                         enum pv_future_field field);

/* The offset of the fields that a task of this C type has beyond a future's. */
uint64_t pv_task_fields_offset(const struct pv_heap *heap, pv_address type);

/* The offset of `task_node` in a task of this C type, from 3.14. */
uint64_t pv_task_node_offset(const struct pv_heap *heap, pv_address type);
