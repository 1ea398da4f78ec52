/* Lists the chunks in use of glibc's malloc: in the main heap, in the heaps of other arenas, and in
 * mappings of their own. Each is recognised by its headers, so no symbol is needed.
 *
 * A chunk in a thread's cache counts as in use, as it does for mallinfo(). */
#pragma once

#include "runtime/heap.h"
#include "target/memory/address_set.h"

/* Set the first two, and leave the rest zero. */
struct pv_glibc_malloc {
    struct pv_passive *memory;
    bool owns_break;                   /* no other allocator may have called sbrk() */
    struct pv_address_set fast_chunks; /* these are free, though they look used */
    pv_address heap_end;               /* of the heap in which the scan is, or 0 */
    bool is_lost;                      /* so the next chunk has to be searched for */
    pv_address header_end;             /* until there, that is to be expected */
};

/* Reads the lists of free chunks that the library's arenas have. */
void pv_glibc_malloc_read_bins(struct pv_glibc_malloc *glibc, const struct pv_image *library);

/* As pv_runtime_heap.scan. */
bool pv_glibc_malloc_scan(struct pv_glibc_malloc *glibc, pv_address start, pv_address end,
                          struct pv_heap_span *span);

void pv_glibc_malloc_release(struct pv_glibc_malloc *glibc);
