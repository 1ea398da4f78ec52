/* Counts a live process's objects by type, in slices of time. It is the first half of `heap`: it
 * reads the resident heap once, never stops the process, and adds nothing to its memory.
 *
 * One counter makes one count. It opens the process for itself, and shares nothing. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/model/heap.h"

struct pv_type_counter;

/* Fails as pv_process_open() and pv_runtimes_detect() do, or with PV_UNSUPPORTED. */
PV_MUST_CHECK struct pv_error *pv_type_counter_open(pid_t pid, struct pv_type_counter **counter);

/* Works until pv_clock_now() reaches `deadline`. True once all is counted. */
bool pv_type_counter_run(struct pv_type_counter *counter, int64_t deadline);

/* Fills the empty `types`. Fails with PV_GONE if the process has ended or called exec. */
PV_MUST_CHECK struct pv_error *pv_type_counter_finish(struct pv_type_counter *counter,
                                                      struct pv_heap_types *types);

void pv_type_counter_free(struct pv_type_counter *counter);
PV_DEFINE_AUTO_PTR(pv_type_counter)
