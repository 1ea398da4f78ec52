/* Reads the memory of a live process or of a core. Nothing here writes to it. A failure leaves its
 * cause in errno: EFAULT for an unmapped address, ESRCH once the process has ended, and
 * ETIMEDOUT while it is hung. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "target/process.h"

/* All or nothing. */
PV_MUST_CHECK bool pv_memory_read(struct pv_process *process, pv_address address, void *out,
                                  size_t size);

/* Reads one value of the type that `out` points to. */
#define PV_MEMORY_GET(process, address, out) pv_memory_read(process, address, out, sizeof(*(out)))

/* Reads up to the first page that is not mapped, and returns how much that was. */
size_t pv_memory_read_some(struct pv_process *process, pv_address address, void *out, size_t size);

/* The pointer stored at `address`, or 0 if it cannot be read. */
pv_address pv_memory_pointer(struct pv_process *process, pv_address address);

/* One range of a scattered read. */
struct pv_piece {
    pv_address address;
    size_t size;
    void *out;
    size_t copied; /* the result: a piece ends early at a page that is not mapped */
};

/* Reads the pieces in order, with one system call if all are mapped. An unmapped page ends only its
 * own piece. */
void pv_memory_read_pieces(struct pv_process *process, struct pv_piece *pieces, size_t count);
