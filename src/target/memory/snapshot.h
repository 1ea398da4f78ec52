/* Copies the scattered memory that a stack walk needs in one system call, by predicting it from
 * earlier walks.
 *
 * One process_vm_readv() costs as much as three more ranges within a call, or as 12 KB more of
 * data. So each thread has a prefetch set of the ranges that were lately read. Taking a snapshot
 * copies them all at once. A read that misses the copy goes to the live process, and adds its range
 * to the set. */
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
    size_t last; /* index of the latest hit, which the next read often repeats */
};

/* The set holds a bounded number of pages, and ignores further ones. */
void pv_prefetch_set_add(struct pv_prefetch_set *prefetch, pv_address address, size_t size);
/* Marks every range as just read, which postpones its expiry. */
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
    pv_address fetched[PV_SNAPSHOT_FETCHED_PAGES]; /* a direct-mapped cache for misses */
    uint8_t *fetched_bytes;
    size_t late_reads; /* misses since it was taken; these saw newer memory */
};

/* Copies the ranges of `prefetch`, which must outlive the reads that follow. Pages that have gone
 * unread for a number of snapshots are dropped from it. */
void pv_snapshot_take(struct pv_snapshot *snapshot, struct pv_process *process,
                      struct pv_prefetch_set *prefetch);

/* Reads from the copy, or else from the process as it is now, and adds to the prefetch set. */
PV_MUST_CHECK bool pv_snapshot_read(struct pv_snapshot *snapshot, pv_address address, void *out,
                                    size_t size);
#define PV_SNAPSHOT_GET(snapshot, address, out)                                                    \
    pv_snapshot_read(snapshot, address, out, sizeof(*(out)))

/* The same for what may never be wanted again. The prefetch set keeps it for only a few takes. */
PV_MUST_CHECK bool pv_snapshot_read_briefly(struct pv_snapshot *snapshot, pv_address address,
                                            void *out, size_t size);

/* The bytes in the copy, or NULL. Valid until the next take. The prefetch set is left alone. */
const void *pv_snapshot_peek(const struct pv_snapshot *snapshot, pv_address address, size_t size);

void pv_snapshot_release(struct pv_snapshot *snapshot);
