/* Lists the objects that an object refers to. Its class is left out. */
#pragma once

#include "runtime/cpython/heap/reader.h"

/* As pv_runtime_heap.list_references. */
bool pv_python_list_references(struct pv_heap_reader *base, const struct pv_heap_object *object,
                               struct pv_reference_visitor visitor);
