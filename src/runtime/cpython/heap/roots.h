/* Lists what a program can name directly, in each of its interpreters: the modules, and the
 * variables of the frames that threads are in. */
#pragma once

#include "runtime/cpython/heap/reader.h"

/* As pv_runtime_heap.list_roots. */
void pv_python_list_roots(struct pv_heap_reader *base, pv_roots *roots);
