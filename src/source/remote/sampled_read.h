/* Reads a runnable thread's native and kernel frames from a perf sample, and its Python frames
 * beside them.
 *
 * The two must be of one moment. The sample itself sets off the taking of the thread's CPU, so the
 * thread is usually found just as it was sampled. If not, it must stay in one call into native
 * code throughout, or it gets no native frames. */
#pragma once

#include "source/remote/attempt.h"

/* Whether the thread has a perf event, which this opens on first use. */
bool pv_sampled_read_is_possible(const struct pv_attempt *attempt);

/* For a thread that is ready, it waits until that has run, or until the reader's deadline. */
enum pv_loss pv_sampled_read(struct pv_attempt *attempt);
