/* Copies scattered memory in one system call, by remembering what was needed before.
 *
 * A call costs as much as three more ranges within it, or as 12 KB more of bytes. So a reader keeps
 * a prefetch set of what it has lately read. A snapshot copies all of that at once, and fetches
 * only what is new. */
#pragma once

#include "base/array.h"
#include "target/memory/memory.h"

/* The part of one page that is of interest. */
struct pv_extent {
    pv_address page;
    uint16_t start, end;
    uint16_t idle; /* snapshots since it was last read */
};

/* All zeros is empty. */
struct pv_prefetch_set {
    PV_ARRAY(struct pv_extent) extents; /* in order of address */
    size_t last; /* the one last added to, which the next read tends to be in too */
};

/* A prefetch set is bounded, and ignores pages past that bound. */
void pv_prefetch_set_add(struct pv_prefetch_set *prefetch, pv_address address, size_t size);
/* Counts all of it as just read. */
void pv_prefetch_set_renew(struct pv_prefetch_set *prefetch);
void pv_prefetch_set_clear(struct pv_prefetch_set *prefetch);
void pv_prefetch_set_release(struct pv_prefetch_set *prefetch);

#define PV_SNAPSHOT_FETCHED_PAGES 16

/* All zeros is ready to be taken. It can be taken any number of times. */
struct pv_snapshot {
    struct pv_process *process;
    struct pv_prefetch_set *prefetch;
    PV_ARRAY(struct pv_piece) pieces; /* in order of address */
    PV_ARRAY(uint8_t) bytes;
    pv_address fetched[PV_SNAPSHOT_FETCHED_PAGES]; /* pages that were read late, by page number */
    uint8_t *fetched_bytes;
    size_t late_reads; /* since it was taken */
};

/* Copies the prefetch set, which must outlive the reads that follow. Pages of it that have gone
 * unread for a while are forgotten. */
void pv_snapshot_take(struct pv_snapshot *snapshot, struct pv_process *process,
                      struct pv_prefetch_set *prefetch);

/* Reads from the copy, or else from the process as it is now, and adds to the prefetch set. */
PV_MUST_CHECK bool pv_snapshot_read(struct pv_snapshot *snapshot, pv_address address, void *out,
                                    size_t size);
#define PV_SNAPSHOT_GET(snapshot, address, out)                                                    \
    pv_snapshot_read(snapshot, address, out, sizeof(*(out)))

/* The bytes in the copy, or NULL. Valid until the next take. The prefetch set is left alone. */
const void *pv_snapshot_peek(const struct pv_snapshot *snapshot, pv_address address, size_t size);

void pv_snapshot_release(struct pv_snapshot *snapshot);
