/* Finds the object behind the futex on which a thread sleeps, and says what it stands for.
 *
 * Frames only suggest objects. One is believed if it leads to that very futex. */
#pragma once

#include "runtime/owners.h"

/* As pv_runtime_owners.find_wait. */
bool pv_python_find_wait(const struct pv_runtime_stack *stack, pv_address futex, pv_address sp,
                         struct pv_runtime_wait *wait, struct pv_text *name);
