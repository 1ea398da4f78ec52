/* Decides whether an OS thread is the one that runs on a thread state.
 *
 * What a state says of its thread is only a claim. After a fork() made from C its tid is stale,
 * the states of the parent's other threads live on, and new threads take over their pthread_t. */
#pragma once

#include "runtime/cpython/threads/states.h"

/* Whether the question is worth asking: false only for a state that cannot be the thread's. */
bool pv_ownership_is_possible(const struct pv_states *states, const struct pv_listed_state *listed,
                              const struct pv_thread *thread);

/* `now` is a fresh reading of the listed state. */
bool pv_ownership_holds(const struct pv_states *states, const struct pv_listed_state *listed,
                        const struct pv_python_state *now, const struct pv_thread *thread);
