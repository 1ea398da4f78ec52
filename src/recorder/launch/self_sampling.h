/* The steps by which a program is launched so that it reports its own stacks, as PyPy does. See
 * runtime/self_sampler.h. For any other program each of them does nothing. */
#pragma once

#include "sampler/sampler.h"
#include "sampler/signals.h"

/* All zeros can be released, which must come after the sampler's release. */
struct pv_self_sampling {
    struct pv_runtime_launch *launch;
};

/* Changes the program and the sampler's options to suit. Says which of those cannot apply. */
PV_MUST_CHECK struct pv_error *pv_self_sampling_prepare(struct pv_self_sampling *self,
                                                        char *const **program,
                                                        struct pv_sampler_options *options);

/* After the launch: waits until the program is ready. Fails with PV_GONE if it ends first. */
PV_MUST_CHECK struct pv_error *pv_self_sampling_await(struct pv_self_sampling *self,
                                                      struct pv_signals *signals);

/* Once the sampler is open: lets the program begin. */
void pv_self_sampling_open_gate(struct pv_self_sampling *self);

void pv_self_sampling_release(struct pv_self_sampling *self);
