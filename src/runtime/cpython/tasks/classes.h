/* Tells the kinds of object that tasks are made of, by the names of their types. */
#pragma once

#include "base/map.h"
#include "runtime/cpython/objects/heap.h"

enum pv_kind {
    PV_KIND_NONE, /* there is no live object */
    PV_KIND_OTHER,
    PV_KIND_GENERATOR, /* or a coroutine, or an asynchronous generator */
    PV_KIND_WRAPPER,   /* whose first field is one of those */
    PV_KIND_FUTURE_ITERATOR,
    PV_KIND_C_FUTURE,
    PV_KIND_C_TASK,
    PV_KIND_PYTHON_FUTURE,
    PV_KIND_PYTHON_TASK,
    PV_KIND_FUNCTION,
    PV_KIND_METHOD,
    PV_KIND_PARTIAL,
    PV_KIND_FRAME,
    PV_KIND_GREENLET,
    PV_KIND_STRING,
    PV_KIND_INTEGER,
};

struct pv_class {
    enum pv_kind kind;
    pv_address base; /* the type that makes it so */
};

/* Leaves no log entry. `known` remembers answers, and is to be cleared when types may have gone. */
struct pv_class pv_class_of_type(struct pv_heap *heap, struct pv_map *known, pv_address type);
