/* Reads a thread's stack once more, together with what it has, so that the two are of one moment.
 * The thread is never held. One that runs is read as it moves. */
#pragma once

#include "source/owners/pass.h"

/* Between these two, the runtime may be asked about the stack. The first is false if that cannot
 * be read, and the second if a thread that was asleep has woken. */
bool pv_inspection_begin(struct pv_pass *pass, struct pv_target *target, struct pv_thread *thread,
                         bool may_be_asleep);
bool pv_inspection_end(struct pv_pass *pass, struct pv_target *target, struct pv_thread *thread,
                       bool wants_holdings);

/* Whether it is of this pass, or the thread has slept ever since. */
bool pv_inspection_is_current(const struct pv_pass *pass, const struct pv_thread *thread,
                              const struct pv_inspection *inspection);

/* Reads one in any case, as the next does. */
const struct pv_inspection *pv_inspection_renew(struct pv_pass *pass, struct pv_target *target,
                                                struct pv_thread *thread);

/* A current one, in which `is_read` may be false. NULL if the pass cannot afford it. */
const struct pv_inspection *pv_inspection_get(struct pv_pass *pass, struct pv_target *target,
                                              struct pv_thread *thread);
