/* With --native, some stacks lack the native frames between their Python frames, as the thread's
 * registers could not be had or unwinding stopped early. They would form a second call tree.
 *
 * This gives each call in such a stack the native frames that most other samples have between the
 * same line and the same function. Nothing is added after the last Python frame, so own amounts do
 * not change, and nothing at a call that no whole stack has. */
#pragma once

#include "profile/model/profile.h"

/* Rewrites the totals, and counts those that gained frames in `joined_samples`. The timeline is
 * left as it is. */
void pv_native_join(struct pv_profile *profile);
