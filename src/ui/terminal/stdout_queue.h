/* Buffers text for standard output, and writes it without blocking, so that a slow reader does
 * not delay sampling. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* All zeros has nothing to send. */
struct pv_stdout_queue {
    struct pv_text text; /* append to this; it is emptied once all of it is sent */
    size_t sent;
    int failure; /* the errno value that ended it, or 0 */
};

/* Sends what the reader takes, waiting up to `patience_ms` at a time, or without limit for -1. */
void pv_stdout_queue_send(struct pv_stdout_queue *queue, int patience_ms);

/* A reader that has seen enough, as `head` has, is no error. */
PV_MUST_CHECK struct pv_error *pv_stdout_queue_error(const struct pv_stdout_queue *queue);

void pv_stdout_queue_release(struct pv_stdout_queue *queue);
