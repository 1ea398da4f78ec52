/* An asynchronous, caching symbolizer. A lookup never blocks: a miss is queued for a background
 * thread, and the caller asks again later.
 *
 * That thread starts at the first lookup, with all signals blocked. Call everything here from the
 * sampling thread. The target process need not be alive. */
#pragma once

#include <stdbool.h>

#include "native/module.h"
#include "native/symbolize/symbolized.h"

struct pv_symbolizer;

struct pv_symbolizer *pv_symbolizer_new(void);

/* Drops the jobs that have not begun. If the thread is stuck in a file, it is abandoned along with
 * its memory. */
void pv_symbolizer_free(struct pv_symbolizer *symbolizer);
PV_DEFINE_AUTO_PTR(pv_symbolizer)

/* The result, valid until the next call on this symbolizer; or NULL while it is pending. A result
 * stays cached while its module is mapped or held, up to a limit for each module. */
const struct pv_symbolized *pv_symbolizer_find(struct pv_symbolizer *symbolizer,
                                               struct pv_module *module, uint64_t address,
                                               enum pv_symbolize_detail detail);

/* Queues the release of modules that no process has mapped. A later call completes it. */
void pv_symbolizer_drop_idle(struct pv_symbolizer *symbolizer);

/* Waits until nothing is pending. False if `deadline`, a time by pv_clock_now(), came first. */
bool pv_symbolizer_wait(struct pv_symbolizer *symbolizer, int64_t deadline);
