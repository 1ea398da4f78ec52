/* Lists the blocks in use in pymalloc's pools, and in the pages of CPython's copy of mimalloc. */
#pragma once

#include "runtime/cpython/heap/reader.h"

#define PV_PYMALLOC_LARGEST_BLOCK 512

/* As pv_runtime_heap.scan. One call covers one pool or page. */
bool pv_python_scan_allocators(struct pv_heap_reader *base, pv_address start, pv_address end,
                               struct pv_heap_span *span);
