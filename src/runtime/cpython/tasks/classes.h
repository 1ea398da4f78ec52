/* Tells the kinds of object that tasks are made of, by the names of their types. */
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
};

struct pv_class {
    enum pv_class_kind kind;
    pv_address base; /* the type that makes it so */
};

/* Leaves no log entry. `known` remembers answers, and is to be cleared when types may have gone. */
struct pv_class pv_class_of_type(struct pv_heap *heap, struct pv_map *known, pv_address type);
