/* Works out who holds the memory that a process has gained.
 *
 * A block's pages are its taker's. A pool's pages are shared out among the last writers of the
 * addresses that were watched in their group or, if there are none, in a group that is near and
 * grew at about the same time. So how much each region grew is measured, and only who has it is
 * sampled. */
#pragma once

#include "source/memory/ledger.h"

/* All zeros is empty. */
struct pv_estimate {
    struct pv_memory_shares shares;
    double shared; /* the bytes among them that the kernel counts as a file's */
};

/* Replaces the estimate by one of this moment. A block that is only in passing use is charged to
 * its taker at a peak, which it has helped to make, and else not. */
void pv_estimate_make(struct pv_estimate *estimate, const struct pv_ledger *ledger, int64_t now,
                      bool is_of_peak);

/* Makes the growth add up to `bytes`, of which the kernel says that `of_files` are in files. What
 * is missing is unplaced, at `time`. An excess has replaced older memory, and is taken from all
 * shares alike. */
void pv_estimate_fit(struct pv_estimate *estimate, double bytes, double of_files, int64_t time);

void pv_estimate_release(struct pv_estimate *estimate);
