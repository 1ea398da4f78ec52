/* Names addresses without making the caller wait: a worker thread reads the files.
 *
 * The worker starts at the first lookup and has all signals blocked. Every call here belongs to
 * the sampling thread. None needs the process to be alive. */
#pragma once

#include <stdbool.h>

#include "native/module.h"
#include "native/symbolize/symbolized.h"

struct pv_symbolizer;

struct pv_symbolizer *pv_symbolizer_new(void);

/* Drops the work that has not begun. A worker that is stuck in a file is left behind. */
void pv_symbolizer_free(struct pv_symbolizer *symbolizer);
PV_DEFINE_AUTO_PTR(pv_symbolizer)

/* The answer, valid until the next call here; or NULL for "pending", and the work is queued once.
 * An answer stays cached while its module is mapped or held, up to a generous limit. */
const struct pv_symbolized *pv_symbolizer_find(struct pv_symbolizer *symbolizer,
                                               struct pv_module *module, uint64_t address,
                                               enum pv_symbolize_detail detail);

/* Starts to let go of the modules that no process has mapped. A later call completes that. */
void pv_symbolizer_drop_idle(struct pv_symbolizer *symbolizer);

/* Waits until nothing is pending. False if `deadline`, a time by pv_clock_now(), came first. */
bool pv_symbolizer_wait(struct pv_symbolizer *symbolizer, int64_t deadline);
