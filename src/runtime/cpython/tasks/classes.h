/* Classifies the objects that tasks and waits are made of, such as coroutines, futures and locks,
 * by the names of their type and its bases. */
#pragma once

#include "base/map.h"
#include "runtime/cpython/objects/heap.h"

enum pv_class_kind {
    PV_CLASS_NONE, /* there is no live object */
    PV_CLASS_OTHER,
    PV_CLASS_GENERATOR, /* or a coroutine, or an asynchronous generator */
    PV_CLASS_WRAPPER,   /* whose first field is one of those */
    PV_CLASS_FUTURE_ITERATOR,
    PV_CLASS_C_FUTURE,
    PV_CLASS_C_TASK,
    PV_CLASS_PYTHON_FUTURE,
    PV_CLASS_PYTHON_TASK,
    PV_CLASS_FUNCTION,
    PV_CLASS_METHOD,
    PV_CLASS_PARTIAL,
    PV_CLASS_FRAME,
    PV_CLASS_GREENLET,
    PV_CLASS_STRING,
    PV_CLASS_INTEGER,
    PV_CLASS_CELL,
    PV_CLASS_BUILT_IN,   /* a function or a bound method, written in C */
    PV_CLASS_DESCRIPTOR, /* an unbound one, a slot or a property */
    PV_CLASS_LOCK,
    PV_CLASS_RLOCK,
    PV_CLASS_SEMLOCK,
    PV_CLASS_SEMLOCK_WRAPPER, /* multiprocessing's Lock and the like */
    PV_CLASS_CONDITION,
    PV_CLASS_SIMPLE_QUEUE,
};

struct pv_class {
    enum pv_class_kind kind;
    pv_address base; /* the type, or the base of it, that decided `kind` */
};

/* Its reads are not logged. `known` caches results by address, so clear it when types may have been
 * freed. */
struct pv_class pv_class_of_type(struct pv_heap *heap, struct pv_map *known, pv_address type);
