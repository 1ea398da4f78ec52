/* Measures an object as sys.getsizeof() does, for the built-in types and NumPy's arrays. Any other
 * type's instance has the size that object.__sizeof__() would give it. */
#pragma once

#include "runtime/cpython/heap/types.h"

/* Fills in the sizes of an object whose address is set, and which has at most `room` bytes there.
 * False if it cannot be one of its type. */
bool pv_python_measure(struct pv_object_reader *reader, const struct pv_python_type *type,
                       uint64_t room, struct pv_heap_object *object);

/* The data that an ndarray owns, and whether its items are references. */
struct pv_block pv_python_ndarray_data(struct pv_object_reader *reader, pv_address array,
                                       bool *has_objects);
