/* What a profile says of the host, and of each process.
 *
 * A process is read when it is first sampled in an interval. That can be just after its end, so
 * what was last read is kept with its target. */
#pragma once

#include "agent/options.h"
#include "host/container.h"
#include "profile/model/profile.h"
#include "source/target.h"

/* Sets the run's `command`, `host` and `service`. */
void pv_describe_run(const struct pv_agent_options *options, struct pv_profile *profile);

/* Unless command lines were asked for, the process's name stands for its command. */
struct pv_profile_process pv_describe_process(const struct pv_agent_options *options,
                                              struct pv_containers *containers,
                                              struct pv_target *target, struct pv_profile *profile);
