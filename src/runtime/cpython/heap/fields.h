/* Works out which words of a type's instances may be references, and their names.
 *
 * tp_traverse cannot be called from outside. So every word of the fixed part counts if it points to
 * an object, except those that are known to own no reference. Names come from tp_members, which
 * also has a class's __slots__. */
#pragma once

#include "runtime/cpython/heap/types.h"

/* Fills in `fields`. It leaves out the __dict__, and what references.c reads by the shape. */
void pv_python_list_fields(struct pv_object_reader *reader, struct pv_python_type *type);
