/* Runs work that a file system can hold up for ever on a thread of its own, and waits only so long.
 *
 * Work that is late is left to its thread. Until that returns, all work with the same suspect is
 * refused at once, so a file system that hangs costs one wait and one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scope.h"

struct pv_timed_io {
    uint64_t key; /* stands for what may hang: a device, or a user's files */
    void (*work)(void *job);
    void (*discard)(void *job); /* releases what the job holds; may be NULL */
    size_t job_size;
};

static inline uint64_t pv_timed_io_key_of_user(uid_t user)
{
    return ~(uint64_t)user; /* like no device */
}

/* The work is done on a copy of the job, which must own all that it points to. If this is true, the
 * result has been copied back. Otherwise the copy is discarded, now or later, and the original must
 * not be used. */
PV_MUST_CHECK bool pv_timed_io_run(struct pv_timed_io io, void *job);
