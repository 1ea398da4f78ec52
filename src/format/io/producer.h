/* A producer is a callback that writes a file's bytes to a FILE. These calls run one into a file
 * descriptor, and report the first error. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/scope.h"

struct pv_producer {
    void (*write)(FILE *out, const void *context);
    const void *context;
};

/* Gives 0, or the errno value of the first write that failed. The descriptor stays open. */
PV_MUST_CHECK int pv_producer_send(const struct pv_producer *producer, int fd);

/* The same, and then waits for the disk: a network file system may only then say that it is full.
 */
PV_MUST_CHECK int pv_producer_store(const struct pv_producer *producer, int fd);

/* Produces the bytes only to count them. */
off_t pv_producer_size(const struct pv_producer *producer);
