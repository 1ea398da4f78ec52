/* Finds the cycles among waiters and their owners, and confirms them.
 *
 * Threads are read one after another, so a cycle may never have existed. It did if each member has
 * slept from before any owner was sought until after all were found. A thread that waits for a GIL
 * keeps waking, but cannot get on while the holder sleeps. */
#pragma once

#include "source/owners/pass.h"

/* Sets `is_deadlocked`. A wait with a timeout ends by itself, and is in no deadlock. */
void pv_deadlocks_find(struct pv_pass *pass);
