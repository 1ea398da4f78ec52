/* Keeps the times at which each GIL was waited for, and the stack that was last seen to hold it.
 *
 * Times are those of samples. A GIL is known by its key. */
#pragma once

#include "profile/model/profile.h"
#include "target/address.h"

/* From one moment up to, but without, another. */
struct pv_gil_span {
    uint64_t gil; /* 0 for none */
    int64_t from, to;
};

struct pv_gil_holder {
    struct pv_gil_span span;
    struct pv_link link;
};

/* All zeros is empty. */
struct pv_gil_holders {
    PV_ARRAY(struct pv_gil_span) waits; /* once sorted: by GIL and time, and none overlap */
    PV_ARRAY(struct pv_gil_holder) holders;
    struct pv_map holder_places; /* by GIL: 1 + an index */
};

/* Tells a GIL from those of other processes, which may be at the same address. */
uint64_t pv_gil_holders_key(pid_t pid, pv_address gil);

void pv_gil_holders_note_wait(struct pv_gil_holders *holders, struct pv_gil_span wait);

/* Drops the waits that ended before `time`. */
void pv_gil_holders_forget(struct pv_gil_holders *holders, int64_t time);

void pv_gil_holders_sort(struct pv_gil_holders *holders);

/* Once they are sorted: the first moment of `held` at which its GIL was waited for, or INT64_MAX.
 */
int64_t pv_gil_holders_first_wanted(const struct pv_gil_holders *holders, struct pv_gil_span held);

void pv_gil_holders_note_holder(struct pv_gil_holders *holders, struct pv_gil_holder holder);

/* The last holder, if it was seen during `wait`; or NULL. */
const struct pv_link *pv_gil_holders_find(const struct pv_gil_holders *holders,
                                          struct pv_gil_span wait);

void pv_gil_holders_release(struct pv_gil_holders *holders);
