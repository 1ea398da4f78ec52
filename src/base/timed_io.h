/* File system calls with a timeout. A call on NFS or FUSE can block for ever, so the work runs on a
 * thread of its own and the caller waits for a second at most.
 *
 * After a timeout that thread is abandoned. Until it returns, all work with the same key fails at
 * once, so a hung file system costs one wait and one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scope.h"

struct pv_timed_io {
    uint64_t key; /* what may hang: a device number, or pv_timed_io_key_of_user() */
    void (*work)(void *job);
    void (*discard)(void *job); /* releases what the job holds; may be NULL */
    size_t job_size;
};

/* The key for looking up a path with a user's credentials, where the device is not yet known. */
static inline uint64_t pv_timed_io_key_of_user(uid_t user)
{
    return ~(uint64_t)user; /* differs from every device number */
}

/* Runs `io.work` on a copy of `job`, which must own everything that it points to, as the copy may
 * outlive the caller. On success the copy is written back to `job`. On failure it is passed to
 * `io.discard`, now or when the work ends, and the caller must not use or release `job`. */
PV_MUST_CHECK bool pv_timed_io_run(struct pv_timed_io io, void *job);
