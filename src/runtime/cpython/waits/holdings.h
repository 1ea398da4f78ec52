/* Lists what a thread has, as far as its frames show: the locks of its `with` blocks, and the
 * future that it works on.
 *
 * A Lock does not record its owner, and any thread may release it. So a lock on which the thread's
 * code calls acquire() or release() is listed too, as a doubt. */
#pragma once

#include "runtime/cpython/waits/locks.h"

/* As pv_runtime_owners.list_holdings. */
void pv_python_list_holdings(const struct pv_runtime_stack *stack, struct pv_holdings *holdings);
