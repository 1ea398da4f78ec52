/* Tells live objects from all else that an allocator's blocks hold: other data, and dead objects on
 * the interpreter's free lists. The functions are those of struct pv_runtime_heap. */
#pragma once

#include "runtime/cpython/heap/reader.h"

bool pv_python_find_object(struct pv_heap_reader *base, struct pv_block block,
                           struct pv_heap_object *object);
bool pv_python_read_object(struct pv_heap_reader *base, struct pv_block room, bool was_found,
                           struct pv_heap_object *object);
bool pv_python_is_static(struct pv_heap_reader *base, pv_address object);
